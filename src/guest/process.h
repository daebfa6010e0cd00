/* What all modules of a process share, whichever copy of the runtime serves them: one lock and a
 * list of members. Copies of different releases meet here, so these layouts can only be added to.
 */
#ifndef PRF_GUEST_PROCESS_H
#define PRF_GUEST_PROCESS_H

#include "os/features.h"

/* A member ignores the actions that are not for it. */
enum prf_action {
    PRF_WRITE,
    PRF_DUMP,
    PRF_RESET,
    PRF_RENAME,
    PRF_FORKED,
    PRF_GCOV_WRITE,
    PRF_GCOV_RESET,
    /* These carry a request in place of a text. */
    PRF_CHECKPOINT,
    PRF_IDENTIFY,
    PRF_UNLOADING /* the member that is */
};

struct prf_member {
    struct prf_member *next;
    int (*act)(struct prf_member *member, enum prf_action action, const char *text);
    void **anchor;
    prf_signal_handler *on_signal;
    int signal;
};

/* While `process` is minus our id, the lock is taken, by the thread in `native[0]`. A module of 1.0
 * waits for that to end, sets our id, and makes `native` a pthread mutex, which all then use. Any
 * other value is free, so a forked child starts afresh. */
struct prf_mutex {
    int32_t process;
    uint64_t native[8];
};

/* See file/hold.h. */
struct prf_hold {
    struct prf_file_id id;
    uint32_t process, users;
    struct prf_file file;
    struct prf_span mapping;
};

enum { PRF_MAX_HOLDS = 1024 };

/* What 1.0 did not share. In a process that it set up, each copy of the runtime has its own. */
struct prf_commons {
    uint32_t filters;   /* at the first start-up */
    uint32_t forked_in; /* several copies of the runtime may each announce one fork */
    size_t hint_at;     /* see prf_request */
    struct prf_disposition displaced;
    size_t hold_count;
    struct prf_hold holds[PRF_MAX_HOLDS];
};

struct prf_process {
    struct prf_mutex mutex;
    struct prf_member *members;
    const char *program_options; /* the executable's defaults, for modules that are loaded later */
    prf_signal_handler *displaced_handler;
    bool options_announced;
    bool has_commons, contended; /* in what was padding */
    struct prf_commons commons;
};

struct prf_path {
    size_t shown_at; /* what comes before is a directory that the user did not give */
    bool too_long;
    char text[PRF_MAX_PATH + 1];
};

/* One call from the program. Nothing in its buffers outlasts it. */
struct prf_call {
    struct prf_process *process;
    struct prf_commons *commons;
    uint32_t process_id;
    struct prf_span scratch;
    struct prf_path *path, *sibling, *spare;
};

/* For a member that needs no more of the call than this. */
struct prf_span prf_scratch(void);

/* Takes memory for what is too large for a signal's stack. It is zeroed, and is the caller's until
 * `scratch`, which it has a copy of, goes out of use. */
void *prf_carve(struct prf_span *scratch, size_t size);

struct prf_entry {
    struct prf_call call;
    struct prf_pause pause;
    int32_t parent;
    bool ending; /* set by a caller that is the module's exit, after which death may stay away */
};

/* Every call lies between these two. They hold off signals, so a handler never finds its own thread
 * inside, and a parent's death. If entering fails there is nothing to leave. */
bool prf_enter(struct prf_entry *entry);
void prf_leave(const struct prf_entry *entry);

/* The call in which a member is asked to act. */
struct prf_call prf_call_in_progress(void);

void prf_join(const struct prf_call *call, struct prf_member *member);
void prf_depart(const struct prf_call *call, struct prf_member *member);

/* Returns -1 if any member fails. The second is for use from outside. */
int prf_broadcast(const struct prf_call *call, enum prf_action action, const char *text);
int prf_enter_and_broadcast(enum prf_action action);

/* Makes a signal write every member's profile. */
void prf_write_on_signal(const struct prf_call *call, struct prf_member *member, int signal);

/* Makes forked children tell every member. */
void prf_watch_forks(void);

#endif
