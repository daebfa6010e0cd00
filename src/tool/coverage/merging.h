/* The parts of merge_by_location. */
#ifndef PRF_TOOL_COVERAGE_MERGING_H
#define PRF_TOOL_COVERAGE_MERGING_H

#include "tool/coverage/build.h"
#include "tool/coverage/coverage.h"

/* The functions that start at one place are a group, and are one function to the user. */
enum role {
    ABSENT,
    SOLE,    /* the only one that its group's first program has */
    SIBLING, /* one of several that it has: instantiations whose regions differ */
    VARIANT, /* from a later program, which was compiled with other macros or by another compiler */
};

struct groups {
    const struct build *build;
    const struct function **sorted; /* those that are not ABSENT, by source and start */
    size_t count;
    struct standing {
        enum role role;
        size_t next_group; /* a place in `sorted` */
    } *standings;          /* for each of the build's functions */
};

static inline uint64_t count_of(const struct function *function, size_t region, bool false_side)
{
    return function->counts ? function->counts[region][false_side] : 0;
}

void free_decision(struct decision_coverage *decision);
void free_file(struct file_coverage *file);

/* lines.c. Sets the file's lines and its missed stretches. */
void merge_lines(const struct groups *groups, uint32_t source, const struct residents *residents,
                 struct file_coverage *file);

/* details.c. Adds a group's function, regions, branches and decisions. */
void merge_group(const struct build *build, const struct function *const *group, size_t count,
                 struct file_coverage *file);

/* Without the file's name that a static function's starts with. Objective-C's keep their colons. */
const char *plain_name(const char *name);

/* vectors.c. Adds the vectors that ran, unless `known` has them. `conditions` are its regions, in
 * the order of the decision's own. */
void add_vectors(struct decision_coverage *decision, struct index *known, uint64_t key,
                 const struct function *function, const struct region *region,
                 const struct region *const *conditions);

/* Finds which conditions the vectors cover. */
void find_pairs(struct decision_coverage *decision);

#endif
