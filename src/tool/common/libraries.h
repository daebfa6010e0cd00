/* Finding the libraries that a binary needs, as the loader would, without running anything. */
#ifndef PRF_TOOL_COMMON_LIBRARIES_H
#define PRF_TOOL_COMMON_LIBRARIES_H

#include "tool/common/support.h"

/* Adds the real paths of all that `path` needs, directly or not, to `found`, and the names of those
 * that are nowhere to `missing`. */
void find_libraries(const char *path, struct list *found, struct list *missing);

#endif
