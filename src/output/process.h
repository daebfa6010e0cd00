/* What all modules of a process share, whichever copy of the runtime serves them: one lock and a
 * list of members. Copies of different ages meet here, so a change needs a new anchor type. */
#ifndef PRF_OUTPUT_PROCESS_H
#define PRF_OUTPUT_PROCESS_H

#include "os/os.h"

/* A member ignores the actions that are not for it. */
enum prf_action {
    PRF_WRITE,
    PRF_DUMP,
    PRF_RESET,
    PRF_RENAME,
    PRF_FORKED,
    PRF_GCOV_WRITE,
    PRF_GCOV_RESET
};

struct prf_member {
    struct prf_member *next;
    int (*act)(struct prf_member *member, enum prf_action action, const char *text);
    void **anchor;
    prf_signal_handler *on_signal;
    int signal;
};

struct prf_process {
    struct prf_mutex mutex;
    struct prf_member *members;
    const char *program_options; /* the executable's defaults, for modules that are loaded later */
    prf_signal_handler *displaced_handler;
    bool options_announced;
};

struct prf_guard {
    struct prf_pause pause;
    struct prf_process *process;
};

/* Every call into the file layer lies between these two. Signals are held off, so a handler never
 * finds its own thread inside. If entering fails there is nothing to leave. */
bool prf_enter(struct prf_guard *guard);
void prf_leave(const struct prf_guard *guard);

void prf_join(const struct prf_guard *guard, struct prf_member *member);
void prf_depart(const struct prf_guard *guard, struct prf_member *member);

/* Returns -1 if any member fails. */
int prf_broadcast(const struct prf_guard *guard, enum prf_action action, const char *text);

/* The same, from outside. */
int prf_enter_and_broadcast(enum prf_action action);

/* Makes a signal write every member's profile. */
void prf_write_on_signal(const struct prf_guard *guard, struct prf_member *member, int signal);

/* Makes forked children tell every member. */
void prf_watch_forks(void);

#endif
