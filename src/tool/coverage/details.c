/* A region, a branch or a decision is the same in two functions of a group if it has the same
 * place, and the same uses of macros lead to it. */
#include "tool/coverage/merging.h"

#include <stdlib.h>
#include <string.h>

struct open_decision {
    const struct region *region;
    struct site site;
    uint64_t key;
    const struct region **conditions;
    struct site *sites;
    size_t count;
};

struct walk {
    const struct build *build;
    struct file_coverage *file;
    const struct function *function;
    struct index entry_keyed, known_vectors;
    struct entry {
        size_t place; /* in one of the file's arrays, or NOWHERE */
        const struct function *last_user;
        size_t repeats; /* by that one */
    } *entries;
    size_t entry_count;
    struct open_decision *open; /* the innermost last */
    size_t open_count;
};

static struct entry *entry_for(struct walk *walk, uint64_t key)
{
    if (index_add_new(&walk->entry_keyed, key, walk->entry_count))
        *APPEND(walk->entries, walk->entry_count) = (struct entry){.place = NOWHERE};
    return &walk->entries[index_find(&walk->entry_keyed, key)];
}

/* Two of one function are never the same, though a macro can give them one place. */
static size_t *place_for(struct walk *walk, uint64_t key)
{
    struct entry *const entry = entry_for(walk, key);
    entry->repeats = entry->last_user == walk->function ? entry->repeats + 1 : 0;
    entry->last_user = walk->function;
    return entry->repeats ? &entry_for(walk, hash_word(key, entry->repeats))->place : &entry->place;
}

static void add_region(struct walk *walk, size_t number, struct site site, uint64_t key)
{
    struct file_coverage *const file = walk->file;
    size_t *const place = place_for(walk, key);
    if (*place == NOWHERE) {
        *place = file->region_count;
        *APPEND(file->regions, file->region_count) =
            (struct region_coverage){line_of(site.start), false};
    }
    file->regions[*place].ran |= count_of(walk->function, number, false) != 0;
}

static void add_branch(struct walk *walk, size_t number, struct site site, uint64_t key)
{
    struct file_coverage *const file = walk->file;
    const struct region *const region = &walk->function->body.regions[number];
    if (region->count == TERM_ZERO && region->false_count == TERM_ZERO)
        return;
    size_t *const place = place_for(walk, key);
    if (*place == NOWHERE) {
        *place = file->branch_count;
        *APPEND(file->branches, file->branch_count) =
            (struct branch_coverage){.site = site, .number = (uint32_t)*place};
    }
    struct branch_coverage *const branch = &file->branches[*place];
    branch->count[true] += count_of(walk->function, number, false);
    branch->count[false] += count_of(walk->function, number, true);
    branch->possible[true] |= region->count != TERM_ZERO;
    branch->possible[false] |= region->false_count != TERM_ZERO;
}

static void add_decision(struct walk *walk, const struct open_decision *open)
{
    struct file_coverage *const file = walk->file;
    size_t *const place = place_for(walk, hash_word(open->key, open->count));
    if (*place == NOWHERE) {
        struct condition_coverage *const conditions = allocate(open->count, sizeof *conditions);
        for (size_t i = 0; i < open->count; i++)
            conditions[i] = (struct condition_coverage){.site = open->sites[i], .constant = true};
        *place = file->decision_count;
        *APPEND(file->decisions, file->decision_count) = (struct decision_coverage){
            .site = open->site, .conditions = conditions, .condition_count = open->count};
    }
    struct decision_coverage *const decision = &file->decisions[*place];
    for (size_t i = 0; i < open->count; i++)
        decision->conditions[i].constant &= open->conditions[i]->count == TERM_ZERO ||
                                            open->conditions[i]->false_count == TERM_ZERO;
    add_vectors(decision, &walk->known_vectors, *place, walk->function, open->region,
                open->conditions);
}

static void drop_decision(struct walk *walk)
{
    walk->open_count--;
    free(walk->open[walk->open_count].conditions);
    free(walk->open[walk->open_count].sites);
}

/* It belongs to the innermost decision that is not complete. */
static void add_condition(struct walk *walk, const struct region *region, struct site site,
                          uint64_t key)
{
    if (!walk->open_count)
        return;
    struct open_decision *const open = &walk->open[walk->open_count - 1];
    open->key = hash_word(open->key, key);
    open->sites = grow(open->sites, open->count, sizeof *open->sites);
    open->sites[open->count] = site;
    *APPEND(open->conditions, open->count) = region;
    if (open->count == open->region->condition_count) {
        add_decision(walk, open);
        drop_decision(walk);
    }
}

struct frame {
    const struct view *view;
    uint32_t done;
    uint64_t key;             /* of the uses that lead here */
    const struct region *use; /* the outermost of them; NULL in view 0 */
};

static void visit(struct walk *walk, const struct frame *frame, size_t number, uint64_t key)
{
    const struct region *const region = &walk->function->body.regions[number];
    struct site site = {.start = region->start, .end = region->end};
    if (frame->use)
        site = (struct site){frame->use->start, frame->use->end,
                             walk->build->sources[frame->view->file].path, line_of(region->start)};
    if (region->kind == REGION_CODE)
        add_region(walk, number, site, hash_word(key, REGION_CODE));
    if (region->kind == REGION_BRANCH || region->kind == REGION_CONDITION)
        add_branch(walk, number, site, hash_word(key, REGION_BRANCH));
    if (region->kind == REGION_CONDITION)
        add_condition(walk, region, site, key);
    if (region->kind == REGION_DECISION)
        *APPEND(walk->open, walk->open_count) =
            (struct open_decision){.region = region, .site = site, .key = key};
}

/* Takes the regions in the order of the text, and enters each macro where it is used. */
static void walk_function(struct walk *walk)
{
    const struct body *const body = &walk->function->body;
    struct frame *const stack = allocate(body->view_count, sizeof *stack);
    for (uint32_t root = 0; root < body->view_count; root++) {
        size_t depth = !body->views[root].expanded;
        /* A view that nothing expands to is put at the start of its function. */
        stack[0] = (struct frame){.view = &body->views[root], .use = root ? body->regions : NULL};
        while (depth) {
            struct frame *const frame = &stack[depth - 1];
            if (frame->done == frame->view->count) {
                depth--;
                continue;
            }
            const size_t number = frame->view->first + frame->done++;
            const struct region *const region = &body->regions[number];
            const uint64_t key = hash_word(
                hash_word(hash_word(frame->key, frame->view->file), region->start), region->end);
            if (region->kind == REGION_EXPANSION)
                stack[depth++] = (struct frame){&body->views[region->detail], 0, key,
                                                frame->use ? frame->use : region};
            else
                visit(walk, frame, number, key);
        }
    }
    while (walk->open_count)
        drop_decision(walk);
    free(stack);
}

const char *plain_name(const char *name)
{
    const char *const method = strstr(name, "-[") ? strstr(name, "-[") : strstr(name, "+[");
    const char *const colon = strrchr(name, ':');
    return method && ends_with(name, "]") ? method : colon ? colon + 1 : name;
}

void merge_group(const struct build *build, const struct function *const *group, size_t count,
                 struct file_coverage *file)
{
    struct walk walk = {.build = build, .file = file};
    struct function_coverage function = {plain_name(group[0]->name), group[0]->start, 0};
    const size_t first_decision = file->decision_count;
    for (size_t i = 0; i < count; i++) {
        walk.function = group[i];
        walk_function(&walk);
        size_t entry = 0;
        while (entry + 1 < group[i]->body.region_count &&
               group[i]->body.regions[entry].kind > REGION_GAP)
            entry++;
        function.count += count_of(group[i], entry, false);
    }
    *APPEND(file->functions, file->function_count) = function;
    for (size_t i = first_decision; i < file->decision_count; i++)
        find_pairs(&file->decisions[i]);
    index_free(&walk.entry_keyed);
    index_free(&walk.known_vectors);
    free(walk.entries);
    free(walk.open);
}
