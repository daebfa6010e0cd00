#include "tool/coverage/merging.h"

#include "tool/common/files.h"

#include <stdlib.h>
#include <string.h>

static bool start_together(const struct function *a, const struct function *b)
{
    return source_of(a) == source_of(b) && a->start == b->start;
}

/* The first of a group is one that has code, of the first program that has any. */
static int by_place(const void *a, const void *b)
{
    const struct function *const one = *(const struct function *const *)a;
    const struct function *const other = *(const struct function *const *)b;
    const uint64_t keys[][2] = {{source_of(one), source_of(other)},
                                {one->start, other->start},
                                {one->unused, other->unused},
                                {!one->counts, !other->counts},
                                {one->first_program, other->first_program}};
    for (size_t i = 0; i < PRF_LENGTH(keys); i++)
        if (keys[i][0] != keys[i][1])
            return compare_numbers(keys[i][0], keys[i][1]);
    return (one > other) - (one < other);
}

/* `tails` has the groups so far, by their ends: #if can give one body two heads. */
static void assign_roles(struct groups *groups, size_t first, size_t end, struct index *tails)
{
    const struct function *const leader = groups->sorted[first];
    const uint64_t tail = hash_word(source_of(leader), leader->end);
    const bool second_head =
        !index_add_new(tails, tail, first) &&
        groups->sorted[index_find(tails, tail)]->first_program != leader->first_program;
    size_t siblings = 0;
    for (size_t i = first; i < end; i++)
        siblings += groups->sorted[i]->first_program == leader->first_program;
    for (size_t i = first; i < end; i++) {
        const struct function *const function = groups->sorted[i];
        const enum role role = second_head || function->first_program != leader->first_program
                                   ? VARIANT
                               : siblings > 1 && !leader->unused ? SIBLING
                                                                 : SOLE;
        groups->standings[function - groups->build->functions] = (struct standing){role, end};
    }
}

static struct groups make_groups(const struct build *build)
{
    struct groups groups = {.build = build,
                            .sorted = allocate(build->function_count, sizeof *groups.sorted),
                            .standings = allocate(build->function_count, sizeof *groups.standings)};
    struct index tails = {0};
    size_t count = 0;
    for (size_t i = 0; i < build->function_count; i++)
        if (build->functions[i].first_program != NOWHERE)
            groups.sorted[count++] = &build->functions[i];
    SORT(groups.sorted, count, by_place);
    for (size_t i = 0; i < count;) {
        const size_t first = groups.count;
        const struct function *const leader = groups.sorted[i];
        /* An unused record is a rough stand-in, which is of no use beside the real thing. */
        for (; i < count && start_together(groups.sorted[i], leader); i++)
            if (leader->unused || !groups.sorted[i]->unused)
                groups.sorted[groups.count++] = groups.sorted[i];
        assign_roles(&groups, first, groups.count, &tails);
    }
    index_free(&tails);
    return groups;
}

static void warn_of_negative_counts(const struct groups *groups)
{
    const struct function *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const struct function *const function = groups->sorted[i];
        if (function->went_negative && !groups->build->sources[source_of(function)].excluded &&
            !count++)
            first = function;
    }
    if (!first)
        return;
    char *const others = count > 1 ? text(" and %zu more", count - 1) : text("%s", "");
    say("negative counts are shown as 0 in %s (%s:%u)%s. Either threads lost increments "
        "(compile with -fprofile-update=atomic), or a call did not return exactly once, as with "
        "fork, longjmp or exit.",
        plain_name(first->name), groups->build->sources[source_of(first)].path,
        line_of(first->start), others);
    free(others);
}

static int by_branch_site(const void *a, const void *b)
{
    const struct branch_coverage *const one = a, *const other = b;
    return one->site.start != other->site.start
               ? compare_numbers(one->site.start, other->site.start)
               : compare_numbers(one->number, other->number);
}

static int by_decision_site(const void *a, const void *b)
{
    return compare_numbers(((const struct decision_coverage *)a)->site.start,
                           ((const struct decision_coverage *)b)->site.start);
}

/* Those that are named from the root come first. */
static int by_name(const void *a, const void *b)
{
    const struct file_coverage *const one = a, *const other = b;
    const int order = (*one->name == '/') - (*other->name == '/');
    return order ? order : strcmp(one->name, other->name);
}

const char *name_from(const char *root, const char *path)
{
    const char *const rest = path_beneath(root, path);
    return rest && *rest ? rest : path;
}

void name_files(struct coverage *coverage, const char *root)
{
    coverage->root = root;
    for (size_t i = 0; i < coverage->file_count; i++)
        coverage->files[i].name = name_from(root, coverage->files[i].path);
    SORT(coverage->files, coverage->file_count, by_name);
}

void free_decision(struct decision_coverage *decision)
{
    for (size_t i = 0; i < decision->vector_count; i++)
        free(decision->vectors[i]);
    free(decision->vectors);
    free(decision->conditions);
    *decision = (struct decision_coverage){0};
}

void free_file(struct file_coverage *file)
{
    for (size_t i = 0; i < file->decision_count; i++)
        free_decision(&file->decisions[i]);
    free(file->changed);
    free(file->lines);
    free(file->functions);
    free(file->regions);
    free(file->branches);
    free(file->decisions);
    free(file->missed);
}

struct coverage merge_by_location(const struct build *build)
{
    struct coverage coverage = {0};
    const struct groups groups = make_groups(build);
    struct residents *const residents = list_residents(build);
    size_t next = 0;
    for (uint32_t i = 0; i < build->source_count; i++) {
        const struct source *const source = &build->sources[i];
        struct file_coverage file = {.path = source->path, .missing = source->missing};
        show_progress("Merging by file", i, build->source_count);
        while (next < groups.count && source_of(groups.sorted[next]) == i) {
            const size_t end = groups.standings[groups.sorted[next] - build->functions].next_group;
            if (!source->excluded)
                merge_group(build, groups.sorted + next, end - next, &file);
            next = end;
        }
        if (!source->excluded)
            merge_lines(&groups, i, &residents[i], &file);
        SORT(file.branches, file.branch_count, by_branch_site);
        SORT(file.decisions, file.decision_count, by_decision_site);
        if (file.line_count)
            *APPEND(coverage.files, coverage.file_count) = file;
        else
            free_file(&file);
    }
    show_progress("Merging by file", build->source_count, build->source_count);
    warn_of_negative_counts(&groups);
    count_totals(&coverage);
    free_residents(build, residents);
    free(groups.sorted);
    free(groups.standings);
    return coverage;
}

static void count_one(struct total *total, bool hit)
{
    total->found++;
    total->hit += hit;
}

static void count_outcomes(struct total *total, const struct branch_coverage *branch)
{
    for (size_t outcome = 0; outcome < 2; outcome++)
        if (branch->possible[outcome])
            count_one(total, branch->count[outcome] != 0);
}

struct total take_outcomes(const struct file_coverage *file, size_t *next, uint32_t line)
{
    struct total outcomes = {0};
    while (*next < file->branch_count && line_of(file->branches[*next].site.start) <= line)
        count_outcomes(&outcomes, &file->branches[(*next)++]);
    return outcomes;
}

static void count_file(struct file_coverage *file)
{
    struct total *const totals = file->totals;
    memset(totals, 0, sizeof file->totals);
    for (size_t i = 0; i < file->line_count; i++) {
        count_one(&totals[LINES], file->lines[i].count != 0);
        if (is_changed(file, file->lines[i].line))
            count_one(&totals[CHANGED_LINES], file->lines[i].count != 0);
    }
    for (size_t i = 0; i < file->function_count; i++)
        count_one(&totals[FUNCTIONS], file->functions[i].count != 0);
    for (size_t i = 0; i < file->region_count; i++)
        count_one(&totals[REGIONS], file->regions[i].ran);
    for (size_t i = 0; i < file->branch_count; i++)
        count_outcomes(&totals[BRANCHES], &file->branches[i]);
    for (size_t i = 0; i < file->decision_count; i++)
        for (size_t j = 0; j < file->decisions[i].condition_count; j++)
            if (!file->decisions[i].conditions[j].constant)
                count_one(&totals[CONDITIONS], file->decisions[i].conditions[j].covered);
}

void add_totals(struct total *sum, const struct total *more)
{
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        sum[measure].hit += more[measure].hit;
        sum[measure].found += more[measure].found;
    }
}

void count_totals(struct coverage *coverage)
{
    memset(coverage->totals, 0, sizeof coverage->totals);
    for (size_t i = 0; i < coverage->file_count; i++) {
        count_file(&coverage->files[i]);
        add_totals(coverage->totals, coverage->files[i].totals);
    }
}

void free_coverage(struct coverage *coverage)
{
    for (size_t i = 0; i < coverage->file_count; i++)
        free_file(&coverage->files[i]);
    free(coverage->files);
    list_free(&coverage->unreported);
    list_free(&coverage->readable_names);
    *coverage = (struct coverage){0};
}
