/* Living in the program's process: the state that its modules share, messages and options. */
#ifndef PRF_PROCESS_H
#define PRF_PROCESS_H

#include "os/features.h"

/* What one module can ask of the others. Each ignores the actions that are not for it. */
enum prf_action {
    PRF_WRITE,
    PRF_DUMP,
    PRF_RESET,
    PRF_RENAME,
    PRF_FORKING,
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
    struct prf_listed_module *previous; /* saves a walk, if it is up to date */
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
    struct prf_buffers *buffers; /* the main program's, which spare each library its page faults */
    uint64_t calls;
    const char *program_options; /* the executable's defaults, for later modules */
    bool options_announced;
    uint32_t filters; /* prf_os_filters() when the first module started */
    /* Each copy of the runtime has fork handlers, but one announcement reaches all modules. */
    uintptr_t forking_thread;
    uint32_t forked_in;
    size_t search_from; /* where the next search of a plain file starts */
    prf_signal_handler *displaced_handler;
    struct prf_disposition displaced;

    struct prf_run {
        bool known;
        uint32_t starter;        /* zero if the run was going on before this process */
        struct prf_file_id file; /* the last that we emptied, or chose under keep=1 */
        uint64_t name_number;    /* in the name of that file */
    } run;
};

struct prf_path {
    size_t shown_at; /* what comes before is a directory that the user did not give */
    bool too_long;
    char text[PRF_MAX_PATH + 1];
};

/* One call from the program into the runtime. Its buffers are reused by the next. */
struct prf_call {
    struct prf_process *process;
    uint64_t number;
    uint32_t process_id;
    bool sandboxed;
    const struct prf_signal_mask *mask;
    struct prf_span scratch;
    struct prf_path *path, *sibling, *spare;
};

/* Decides what becomes of the SIGKILL that PR_SET_PDEATHSIG sends when the parent dies. */
enum prf_purpose {
    PRF_NOT_SAVING, /* nothing is being saved, so it is left alone */
    PRF_RUNNING,    /* it waits for the call to end */
    PRF_ENDING      /* it is not sent afterwards, which would lose the other modules' profiles */
};

struct prf_entry {
    struct prf_call call;
    struct prf_signal_mask mask;
    int32_t parent;
    enum prf_purpose purpose;
};

/* Every call lies between these two. They take the process's lock, block signals, and put off the
 * parent-death signal. If prf_enter fails, prf_leave must not be called. */
bool prf_enter(struct prf_entry *entry, enum prf_purpose purpose);
void prf_leave(const struct prf_entry *entry);

/* A listed module may belong to another copy of the runtime than the one that was entered. It calls
 * this first, so that its copy knows of the seccomp filter and the program's signal mask. */
void prf_follow_call(const struct prf_call *call);

/* The shared state without its lock, for a module's first constructor, which the loader keeps from
 * running beside a dlclose. NULL if there is no memory. The caller must then call prf_join. */
struct prf_process *prf_find_process(void);

void prf_join(struct prf_process *process, struct prf_listed_module *listed);
void prf_depart(struct prf_process *process, struct prf_listed_module *listed);

/* Gives an order to every listed module, and returns -1 if any fails. */
int prf_broadcast(const struct prf_call *call, struct prf_order order);

/* Installs a handler for `signal` that writes every listed module's profile. */
void prf_write_on_signal(struct prf_process *process, struct prf_listed_module *listed, int signal);

/* Makes each forked child send PRF_FORKED to every listed module. */
void prf_watch_forks(void);

enum prf_level {
    PRF_ERROR,
    PRF_WARNING,
    PRF_NOTE,
    PRF_VERBOSE /* asked for, and so never capped */
};

/* One line on stderr, in one write. Formats know only %s, %.*s, %u and %%. */
__attribute__((format(printf, 2, 3))) void prf_say(enum prf_level level, const char *format, ...);

void prf_say_write_failed(const char *name, int error);

/* LIBPROFILE_OPTIONS. Zero is every option's default. */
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
