/* What --per-thread adds to the link of a program, and does after it. */
#ifndef PRF_TOOL_RUN_PER_THREAD_H
#define PRF_TOOL_RUN_PER_THREAD_H

#include "tool/common/support.h"

/* Whether `run` was given --per-thread, and whether this build of libprofile can do it. */
bool wants_per_thread(void);
bool can_count_per_thread(void);

/* The prefixes are as for add_defaults. */
void add_per_thread(struct list *words, bool is_static, const char *to_driver,
                    const char *to_linker);

/* Does nothing to a binary that was linked without those words. */
void fill_in_proof(const char *binary);

#endif
