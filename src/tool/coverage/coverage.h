/* The result: for each source file, all that a report says of it. Writers need nothing else. Each
 * array is in the order of the text. Strings belong to the build. */
#ifndef PRF_TOOL_COVERAGE_COVERAGE_H
#define PRF_TOOL_COVERAGE_COVERAGE_H

#include "tool/mapping/body.h"

enum measure { LINES, FUNCTIONS, REGIONS, BRANCHES, CONDITIONS, MEASURES };

struct total {
    size_t hit, found;
};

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
    bool missing;
    struct line_coverage *lines;
    struct function_coverage *functions;
    struct region_coverage *regions;
    struct branch_coverage *branches;
    struct decision_coverage *decisions;
    struct stretch *missed; /* the code that never ran */
    size_t line_count, function_count, region_count, branch_count, decision_count, missed_count;
    struct total totals[MEASURES];
};

struct coverage {
    struct file_coverage *files; /* by path, so that those of a folder are together */
    size_t file_count;
    size_t root_length; /* of the folder that all paths start with, and its slash */
    struct total totals[MEASURES];
};

struct build;
struct coverage merge_by_location(const struct build *build);

/* Sets the totals, which are nothing but counts of the arrays' entries. */
void count_totals(struct coverage *coverage);
void add_totals(struct total *sum, const struct total *more);

void free_coverage(struct coverage *coverage);

#endif
