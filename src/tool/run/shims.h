/* How `run` reaches the builds beneath it. Links named ld, ld.lld, rustc and so on lead to this
 * program, and the environment makes compilers and cargo prefer them. Each looks at its arguments,
 * changes what it must, and becomes the real tool. A flag for every compiler call could not tell a
 * link from a probe, or this machine's programs from firmware.
 *
 * A build may remember a shim's path, so outside `run` they change nothing. */
#ifndef PRF_TOOL_RUN_SHIMS_H
#define PRF_TOOL_RUN_SHIMS_H

#include "tool/common/support.h"

enum mode { AS_IT_IS, ADD_COVERAGE, ADD_PGO };
const char *mode_name(enum mode mode);

/* What the shims tell `run`, so that it can say why there is no profile. */
enum event { SAW_GCC, SAW_PLAIN_BUILD, LINKED_OURS, LINKED_GCOV, KEPT_STOCK, SAW_OTHER_LIBC };

/* For `run`: sets the environment. `scratch` is a folder with a plain name that lasts as long. */
void engage_shims(enum mode mode, const char *scratch);
bool happened(const char *scratch, enum event event);

/* For the shims. */
bool is_under_run(void);
enum mode current_mode(void);
void tell_run(enum event event);

/* Makes compilers choose their linker as if `run` were not there. */
void hide_shims(void);

/* The RUSTC that the user had set, or "". */
const char *users_rustc(void);

_Noreturn void act_as_linker(char **words);
_Noreturn void act_as_rustc(char **words);

#endif
