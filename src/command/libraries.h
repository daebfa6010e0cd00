/* Finding the libraries that a binary needs, as the loader would, without running anything. */
#ifndef PRF_COMMAND_LIBRARIES_H
#define PRF_COMMAND_LIBRARIES_H

#include "command/support.h"

/* Adds the real paths of all that `path` needs, directly or not, to `found`, and the names of those
 * that are nowhere to `missing`. */
void find_libraries(const char *path, struct list *found, struct list *missing);

#endif
