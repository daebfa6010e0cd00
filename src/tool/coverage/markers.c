/* The exclusion markers of lcov, gcovr and grcov, such as LCOV_EXCL_LINE. They count outside
 * comments too, as they do for lcov, so that a project keeps the lines that it had. */
#include "tool/coverage/merging.h"

#include "tool/coverage/source_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum scope { ALL, BRANCHES_ONLY, SCOPES };
enum action { LINE, START, STOP, ACTIONS };
enum { TOOLS = 3 };

static const char *const tools[TOOLS] = {"LCOV", "GCOVR", "GRCOV"};
static const char *const scopes[SCOPES] = {"_EXCL_", "_EXCL_BR_"};
static const char *const actions[ACTIONS] = {"LINE", "START", "STOP"};

/* For each line of a file from 0, a bit for each scope. */
struct marks {
    uint8_t *lines;
    size_t count;
};

struct scan {
    const char *path;
    struct marks marks;
    size_t open[SCOPES][TOOLS]; /* the line of a START, or zero */
    struct list *unpaired;
};

static bool is_in_word(struct prf_span line, size_t at)
{
    return at < line.size && (isalnum(line.data[at]) || line.data[at] == '_');
}

static void name_unpaired(struct scan *scan, size_t line, size_t tool, enum scope scope,
                          enum action action)
{
    list_add(scan->unpaired, "%s:%zu: %s%s%s has no %s%s%s", scan->path, line, tools[tool],
             scopes[scope], actions[action], tools[tool], scopes[scope],
             actions[action == START ? STOP : START]);
}

/* As in lcov, the line of a START is part of the section and that of a STOP is not. */
static void obey(struct scan *scan, size_t line, size_t tool, enum scope scope, enum action action)
{
    size_t *open = &scan->open[scope][tool];
    if (action == LINE) {
        scan->marks.lines[line] |= (uint8_t)(1 << scope);
    } else if (action == START) {
        if (*open)
            name_unpaired(scan, *open, tool, scope, START);
        *open = line;
    } else {
        for (size_t other = 0; !*open && other < TOOLS; other++)
            open = &scan->open[scope][other];
        if (!*open)
            name_unpaired(scan, line, tool, scope, STOP);
        for (size_t i = *open; i && (i < line || i == *open); i++)
            scan->marks.lines[i] |= (uint8_t)(1 << scope);
        *open = 0;
    }
}

static void read_word(struct scan *scan, size_t line, struct prf_span word)
{
    for (size_t tool = 0; tool < TOOLS; tool++)
        for (enum scope scope = ALL; scope < SCOPES; scope++)
            for (enum action action = LINE; action < ACTIONS; action++) {
                char *const marker = text("%s%s%s", tools[tool], scopes[scope], actions[action]);
                if (prf_span_equal(word, (struct prf_span){(uint8_t *)marker, strlen(marker)}))
                    obey(scan, line, tool, scope, action);
                free(marker);
            }
}

static void read_line(struct scan *scan, size_t number, struct prf_span line)
{
    for (size_t start = 0, end = 0; start < line.size; start = ++end) {
        while (is_in_word(line, end))
            end++;
        const struct prf_span word = {line.data + start, end - start};
        if (span_contains(word, scopes[ALL]))
            read_word(scan, number, word);
    }
}

static struct marks read_marks(const char *path, struct list *unpaired)
{
    struct scan scan = {.path = path, .unpaired = unpaired};
    struct source_text source = {0};
    /* A path that is still relative is that of a file that was not found. */
    if (*path == '/' && read_source_text(path, &source) &&
        span_contains(buffer_span(&source.bytes), scopes[ALL]))
        scan.marks = (struct marks){allocate(source.line_count + 1, 1), source.line_count + 1};
    for (size_t number = 1; number < scan.marks.count; number++)
        read_line(&scan, number, source_line(&source, number));
    free_source_text(&source);
    for (size_t tool = 0; tool < TOOLS; tool++)
        for (enum scope scope = ALL; scope < SCOPES; scope++)
            if (scan.open[scope][tool])
                name_unpaired(&scan, scan.open[scope][tool], tool, scope, START);
    return scan.marks;
}

struct marked_files {
    struct marks *each;
    size_t count;
    struct index at_path;
    struct list unpaired;
};

static struct marks marks_of(struct marked_files *files, const char *path)
{
    const uint64_t key = hash_string(path);
    if (index_add_new(&files->at_path, key, files->count))
        *APPEND(files->each, files->count) = read_marks(path, &files->unpaired);
    return files->each[index_find(&files->at_path, key)];
}

static bool is_marked(struct marks marks, uint32_t line, enum scope scope)
{
    return line < marks.count && marks.lines[line] & (1 << ALL | 1 << scope);
}

/* A marker in a macro holds for its branches at every use. */
static bool is_marked_site(struct marked_files *files, struct marks marks, struct site site)
{
    return is_marked(marks, line_of(site.start), BRANCHES_ONLY) ||
           (site.macro_file &&
            is_marked(marks_of(files, site.macro_file), site.macro_line, BRANCHES_ONLY));
}

/* `condition` is of the element `i`. */
#define REMOVE_IF(array, count, condition)                                                         \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t i = 0; i < (count); i++)                                                       \
            if (!(condition))                                                                      \
                (array)[kept++] = (array)[i];                                                      \
        (count) = kept;                                                                            \
    } while (0)

static void leave_out_of_file(struct marked_files *files, struct file_coverage *file)
{
    const struct marks marks = marks_of(files, file->path);
    REMOVE_IF(file->lines, file->line_count, is_marked(marks, file->lines[i].line, ALL));
    REMOVE_IF(file->functions, file->function_count,
              is_marked(marks, line_of(file->functions[i].start), ALL));
    REMOVE_IF(file->regions, file->region_count, is_marked(marks, file->regions[i].line, ALL));
    REMOVE_IF(file->branches, file->branch_count,
              is_marked_site(files, marks, file->branches[i].site));
    for (size_t i = 0; i < file->decision_count; i++)
        if (is_marked_site(files, marks, file->decisions[i].site))
            free_decision(&file->decisions[i]);
    REMOVE_IF(file->decisions, file->decision_count, !file->decisions[i].conditions);
}

void leave_out_marked(struct coverage *coverage)
{
    struct marked_files files = {0};
    for (struct file_coverage *file = coverage->files;
         file < coverage->files + coverage->file_count; file++) {
        const size_t line_count = file->line_count;
        leave_out_of_file(&files, file);
        coverage->marked_lines += line_count - file->line_count;
        if (!file->line_count)
            free_file(file);
    }
    REMOVE_IF(coverage->files, coverage->file_count, !coverage->files[i].line_count);
    count_totals(coverage);
    say_each(&files.unpaired, ", so it excludes nothing");
    for (size_t i = 0; i < files.count; i++)
        free(files.each[i].lines);
    free(files.each);
    index_free(&files.at_path);
}
