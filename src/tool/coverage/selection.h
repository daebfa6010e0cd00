/* Which source files a report is about. */
#ifndef PRF_TOOL_COVERAGE_SELECTION_H
#define PRF_TOOL_COVERAGE_SELECTION_H

#include "tool/coverage/path_map.h"

#include <regex.h>

/* All zeros selects every file but those of Rust's standard library and of cargo's downloads. */
struct selection {
    regex_t *exclusions;
    size_t exclusion_count;
    struct list includes; /* whole paths */
    struct path_map map;
};

/* False unless it is an extended regular expression that means here what it means elsewhere. */
bool exclude_matches(struct selection *selection, const char *pattern);

/* A file must be both. The first can be asked of any path that it has had, and the second only of
 * the one that it has here. */
bool is_selected(const struct selection *selection, const char *path);
bool is_included(const struct selection *selection, const char *path);

void free_selection(struct selection *selection);

#endif
