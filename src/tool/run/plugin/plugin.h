/* The plugin that `libprofile run` has clang load before it compiles a file. Clang's edits are the
 * same for every call; this sees the one at hand, and starts clang afresh with other arguments if
 * it must. No header of LLVM is used, and libc is the one that clang has. Each function binds
 * to its oldest version there, so realpath needs a buffer.
 *
 * A call with one job, as most of a build's are, compiles in the process of the driver. Any other
 * has a process for each run of the front end (-cc1). */
#ifndef PRF_TOOL_RUN_PLUGIN_PLUGIN_H
#define PRF_TOOL_RUN_PLUGIN_PLUGIN_H

#include "tool/common/support.h"

/* `given` is what the project gave the driver, with no edits and with response files expanded. */
void adjust_driver(const struct list *words, const struct list *given);
void adjust_front_end(const struct list *words, bool was_packed, const struct list *given);

/* The place of the first word that starts so, or NULL. */
char **find_word(const struct list *words, const char *start);

bool is_this_machine(const char *triple);
bool adds_coverage(void);

/* These add the front end's arguments that make coverage right, and counters exact in threads. Each
 * comes after `prefix` if there is one. */
void add_coverage_arguments(struct list *words, const char *prefix, const char *source);
void add_counter_arguments(struct list *words, const char *prefix, const char *triple,
                           const struct list *given);

/* Lets a report tell an object that opted out from one that lost its instrumentation. */
void mark_opt_out(struct list *words, const char *prefix, const struct list *given);

_Noreturn void restart(const struct list *words);

#endif
