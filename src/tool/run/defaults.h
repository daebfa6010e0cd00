/* What each link that gets libprofile also gets: a build id, the version hint, and the folder of
 * profiles as its default destination. */
#ifndef PRF_TOOL_RUN_DEFAULTS_H
#define PRF_TOOL_RUN_DEFAULTS_H

#include "tool/common/support.h"

/* Whether some word names the object that add_defaults adds. */
bool has_defaults(const struct list *words);

/* Adds the path of a file in this installation's library folder. */
void add_installed(struct list *line, const char *name);

/* Adds to a link whose own arguments are `given`. Each option follows `to_linker`,
 * and each file `to_driver`. */
void add_defaults(struct list *words, const struct list *given, const char *to_driver,
                  const char *to_linker);

/* Completes a binary that was linked with those. */
void fill_in_defaults(const char *binary, uint32_t llvm_major);

/* Changes a binary in place, or fails. */
void write_into_binary(const char *binary, int64_t place, const void *data, size_t size);

#endif
