/* How `run` reaches the builds beneath it. Links named ld, ld.lld, rustc and so on lead to this
 * program, and the environment makes compilers and cargo prefer them. Each looks at its arguments,
 * changes what it must, and becomes the real tool. A flag for every compiler call could not tell a
 * link from a probe, or this machine's programs from firmware.
 *
 * A build may remember a shim's path, so outside `run` they change nothing. */
#ifndef PRF_TOOL_RUN_SHIMS_H
#define PRF_TOOL_RUN_SHIMS_H

#include "tool/common/support.h"

enum mode { AS_IT_IS, ADD_COVERAGE, ADD_PGO, USE_PGO };

static inline bool instruments(enum mode mode)
{
    return mode == ADD_COVERAGE || mode == ADD_PGO;
}

/* What the shims tell `run`, so that it can say why there is no profile. */
enum event {
    SAW_GCC,
    SAW_PLAIN_BUILD,
    LINKED_OURS,
    LINKED_GCOV,
    KEPT_STOCK,
    SAW_OTHER_LIBC,
    RUSTC_TOOK_PROFILE
};

/* A plain word that differs whenever what we add to a compile does, for caches to go by. sccache
 * counts every variable that starts with CARGO_. */
#define BUILD_KEY "CARGO_LIBPROFILE_BUILD"

struct run {
    enum mode mode;
    const char *scratch; /* a folder that lasts as long as the command */
    const char *folder;  /* the real path of the folder for profiles; or, with USE_PGO, */
    const char *profile; /* that of the profile */
    char *const *command;
    bool per_thread;
};

/* For `run`: sets the environment. */
void engage_shims(struct run run);

/* For `run` and the shims. */
bool has_happened(enum event event);

/* For the shims. */
bool is_under_run(void);
enum mode current_mode(void);
const char *profile_folder(void);
const char *profile_to_use(void);
void tell_run(enum event event);

/* The real tool may be a script that looks for the next, and must not find us again. */
void hide_linker_shims(void);
void hide_rustc_shim(void);

/* The RUSTC that the user had set, or "". */
const char *users_rustc(void);

_Noreturn void act_as_linker(char **words);
_Noreturn void act_as_rustc(char **words);

#endif
