/* Which source files a report is about. */
#ifndef PRF_TOOL_COVERAGE_SELECTION_H
#define PRF_TOOL_COVERAGE_SELECTION_H

#include "tool/common/support.h"

#include <regex.h>

/* All zeros selects every file but those of Rust's standard library. */
struct selection {
    regex_t *exclusions;
    size_t exclusion_count;
};

/* False unless it is an extended regular expression that means here what it means elsewhere. */
bool exclude_matches(struct selection *selection, const char *pattern);

bool is_selected(const struct selection *selection, const char *path);
void free_selection(struct selection *selection);

#endif
