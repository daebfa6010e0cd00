/* The result: for each source file, all that a report says of it. Writers need nothing else. Each
 * array is in the order of the text. Strings belong to the build. */
#ifndef PRF_TOOL_COVERAGE_COVERAGE_H
#define PRF_TOOL_COVERAGE_COVERAGE_H

#include "tool/changes/changes.h"
#include "tool/mapping/body.h"

enum measure { LINES, FUNCTIONS, REGIONS, BRANCHES, CONDITIONS, CHANGED_LINES, MEASURES };

struct total {
    size_t hit, found;
};

static inline size_t missed_of(struct total total)
{
    return total.found - total.hit;
}

struct line_coverage {
    uint32_t line;
    uint64_t count;
};

/* All the instantiations, copies and variants that start at one place. */
struct function_coverage {
    const char *name; /* mangled */
    position start;
    uint64_t count;
};

/* Text of the file. What lies in a macro is put at the macro's use. */
struct site {
    position start, end;
    const char *macro_file; /* NULL outside macros */
    uint32_t macro_line;
};

/* In the order of their functions. */
struct region_coverage {
    uint32_t line;
    bool ran;
};

/* The arrays are by outcome. That of a constant condition may not be possible. */
struct branch_coverage {
    struct site site;
    uint64_t count[2];
    bool possible[2];
    uint32_t number; /* orders those at one site */
};

struct condition_coverage {
    struct site site;
    bool constant;
    bool covered;     /* it has been seen to decide the outcome alone, */
    uint32_t pair[2]; /* by these two vectors */
};

struct decision_coverage {
    struct site site;
    struct condition_coverage *conditions;
    /* Those that ran. Each has a 'T', an 'F' or, if not evaluated, a '-' for each condition, and
     * then the outcome. */
    char **vectors;
    size_t condition_count, vector_count;
};

struct stretch {
    position start, end;
};

struct file_coverage {
    const char *path;
    const char *name; /* from the root; the whole path of a file outside it */
    bool missing;
    struct line_coverage *lines;
    struct function_coverage *functions;
    struct region_coverage *regions;
    struct branch_coverage *branches;
    struct decision_coverage *decisions;
    struct stretch *missed; /* the code that never ran */
    size_t line_count, function_count, region_count, branch_count, decision_count, missed_count;
    struct line_range *changed; /* whether they are code or not */
    size_t changed_count;
    char *const *readable_names; /* of the functions */
    struct total totals[MEASURES];
};

struct gate {
    struct threshold {
        enum measure measure;
        char *percent; /* digits, and perhaps a point and more */
        bool passed;
        size_t short_by;
    } *thresholds;
    size_t count;
};

struct coverage {
    struct file_coverage *files; /* by name, so that those of a folder are together */
    size_t file_count;
    const char *root;
    int64_t time; /* of the newest profile, in nanoseconds since 1970 */
    struct total totals[MEASURES];
    size_t marked_lines; /* lines of code that exclusion markers took out */
    bool has_change;
    struct list unreported; /* the names of changed sources that no binary has */
    struct list readable_names;
    struct gate gate; /* belongs to the options */
};

/* The steps that make one, in their order. */

struct build;
struct selection;
struct coverage merge_by_location(const struct build *build);
void name_files(struct coverage *coverage, const char *root);

/* changed.c. Also names what it cannot count. */
void mark_changes(struct coverage *coverage, const struct changes *changes,
                  const struct selection *selection);

/* markers.c. Takes out what LCOV_EXCL_LINE and its like mark, and the files that this empties. */
void leave_out_marked(struct coverage *coverage);

/* The end of `path`, or all of it. */
const char *name_from(const char *root, const char *path);

bool is_changed(const struct file_coverage *file, uint32_t line);

/* Gives the next changed lines that never ran, with no other code between them. `*place` starts at
 * zero. False after the last. */
bool next_missed_change(const struct file_coverage *file, size_t *place, struct line_range *range);

/* Of the branches of a line. `*next` is a place in the file's, which moves past them. */
struct total take_outcomes(const struct file_coverage *file, size_t *next, uint32_t line);

/* Sets the totals, which are nothing but counts of the arrays' entries. */
void count_totals(struct coverage *coverage);
void add_totals(struct total *sum, const struct total *more);

void free_coverage(struct coverage *coverage);

#endif
