/* Living in the program's process: its shared state, messages and options. */
#ifndef PRF_PROCESS_H
#define PRF_PROCESS_H

#include "os/features.h"

/* What all modules of a process share, whichever copy of the runtime serves them: one lock and a
 * list of members. */

/* A member ignores the actions that are not for it. */
enum prf_action {
    PRF_WRITE,
    PRF_DUMP,
    PRF_RESET,
    PRF_RENAME,
    PRF_FORKED,
    PRF_GCOV_WRITE,
    PRF_GCOV_RESET,
    PRF_CHECKPOINT,
    PRF_IDENTIFY,
    PRF_UNLOADING
};

struct prf_order {
    enum prf_action action;
    union {
        const char *name;                  /* PRF_RENAME */
        struct prf_checkpoint *checkpoint; /* PRF_CHECKPOINT */
        struct prf_identity *identity;     /* PRF_IDENTIFY */
        struct prf_listed_module *leaving; /* PRF_UNLOADING */
    };
};

struct prf_call;
typedef int prf_actor(const struct prf_call *call, struct prf_listed_module *listed,
                      struct prf_order order);

struct prf_listed_module {
    struct prf_listed_module *next;
    prf_actor *act;
    void **anchor;
    prf_signal_handler *on_signal;
    int signal;
};

struct prf_process {
    /* The lock is taken while `locked_in` equals `owner`, the process whose memory this is. A
     * forked child becomes the owner, and so finds free a lock that a thread of its parent had. */
    uint32_t owner, locked_in;
    uintptr_t holder;
    bool contended;

    struct prf_listed_module *modules;
    struct prf_kept_file *kept_files;
    const char *program_options; /* the executable's defaults, for modules that are loaded later */
    bool options_announced;
    uint32_t filters;   /* at the first start-up */
    uint32_t forked_in; /* several copies of the runtime may each announce one fork */
    size_t search_from; /* see prf_request */
    prf_signal_handler *displaced_handler;
    struct prf_disposition displaced;

    struct prf_run {
        bool known;
        uint32_t starter;        /* zero if the run was going on before this process */
        struct prf_file_id file; /* the last that we emptied, or chose under keep=1 */
        uint64_t kept_number;    /* in the name of that file */
    } run;
};

struct prf_path {
    size_t shown_at; /* what comes before is a directory that the user did not give */
    bool too_long;
    char text[PRF_MAX_PATH + 1];
};

/* One call from the program. Nothing in its buffers outlasts it. */
struct prf_call {
    struct prf_process *process;
    uint32_t process_id;
    bool sandboxed;
    const struct prf_signal_mask *mask;
    struct prf_span scratch;
    struct prf_path *path, *sibling, *spare;
};

struct prf_entry {
    struct prf_call call;
    struct prf_signal_mask mask;
    int32_t parent;
    bool ending; /* set by a caller that is the module's exit, after which death may stay away */
};

/* Every call lies between these two. They hold off signals, so a handler never finds its own thread
 * inside, and a parent's death. If entering fails there is nothing to leave. */
bool prf_enter(struct prf_entry *entry);
void prf_leave(const struct prf_entry *entry);

/* A member's copy of the runtime may not be the one that was entered. Calling this first tells it
 * about the program's sandbox and signals. */
void prf_follow_call(const struct prf_call *call);

void prf_join(const struct prf_call *call, struct prf_listed_module *listed);
void prf_depart(const struct prf_call *call, struct prf_listed_module *listed);

/* Returns -1 if any member fails. The second is for use from outside. */
int prf_broadcast(const struct prf_call *call, struct prf_order order);
int prf_enter_and_broadcast(enum prf_action action);

/* Makes a signal write every member's profile. */
void prf_write_on_signal(const struct prf_call *call, struct prf_listed_module *listed, int signal);

/* Makes forked children tell every member. */
void prf_watch_forks(void);

/* One line on stderr, in one write. Formats know only %s, %.*s, %u and %%. */

enum prf_level {
    PRF_ERROR,
    PRF_WARNING,
    PRF_NOTE,
    PRF_VERBOSE /* asked for, and so never capped */
};

__attribute__((format(printf, 2, 3))) void prf_say(enum prf_level level, const char *format, ...);

/* The message for any write that fails. */
void prf_say_write_failed(const char *name, int error);

/* LIBPROFILE_OPTIONS. */

/* Zero is every option's default. */
struct prf_options {
    uint32_t help, verbose, raw_version, live, whole_process, sparse, trim, keep, atomic,
        dump_signal;
    uint32_t leaves_environment; /* environment=0 */
};

/* Applies every valid item of `text`, which may be NULL. Returns the number of the others, and
 * with `complain` names each. */
size_t prf_options_parse(struct prf_options *options, const char *text, bool complain);

void prf_options_print_help(void);

/* Reads a decimal number that blanks may surround. One above a million counts as a million. */
bool prf_parse_number(const char *text, uint32_t *number);

#endif
