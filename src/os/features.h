/* What a system may lack. A file system, a sandbox or a shortage of memory can also take a feature
 * away at run time. Callers cannot tell which happened, and keep their counts either way. */
#ifndef PRF_OS_FEATURES_H
#define PRF_OS_FEATURES_H

#include "os/os.h"

/* PRF_ON_LINUX(declaration, result) declares a function of the Linux port. On other systems the
 * function only returns `result`. PRF_ON_POSIX is the same for Linux and macOS together. */
/* NOLINTBEGIN(misc-unused-parameters, bugprone-macro-parentheses) */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define PRF_NOTHING
#define PRF_DECLARE(declaration, result) declaration
#define PRF_STUB(declaration, result)                                                              \
    static inline declaration                                                                      \
    {                                                                                              \
        return result;                                                                             \
    }                                                                                              \
    declaration
#ifdef __linux__
#define PRF_ON_LINUX PRF_DECLARE
#else
#define PRF_ON_LINUX PRF_STUB
#endif
#if defined(__linux__) || defined(__APPLE__)
#define PRF_ON_POSIX PRF_DECLARE
#else
#define PRF_ON_POSIX PRF_STUB
#endif
#ifndef __wasi__
#define PRF_UNLESS_WASI PRF_DECLARE
#else
#define PRF_UNLESS_WASI PRF_STUB
#endif

/* Sandboxes */

/* A number that changes when the program puts a system call filter on this thread. `before` is an
 * earlier answer, or zero. */
PRF_ON_LINUX(uint32_t prf_os_filters(uint32_t before), 1);
/* From now on, makes only the calls that stock's exit makes. Most features are then absent. */
PRF_ON_POSIX(void prf_os_enter_sandbox(void), PRF_NOTHING);
PRF_ON_POSIX(bool prf_os_is_sandboxed(void), false);

/* Returns about how long it slept, which is zero if we may not sleep. */
uint32_t prf_os_sleep(uint32_t microseconds);

/* Names */

int prf_os_rename(const char *from, const char *to);
struct prf_reply prf_os_link(const char *from, const char *to);
int prf_os_remove(const char *path);

/* Locks, each on one byte's place in a file */

enum prf_lock_kind {
    PRF_OPEN_FILE_LOCKS = 1, /* last while the file is open here, or in a forked child */
    PRF_CLASSIC_LOCKS        /* the process's, until it closes any descriptor of the file */
};
enum prf_lock_mode { PRF_UNLOCKED, PRF_SHARED, PRF_EXCLUSIVE };
enum prf_locking { PRF_TAKEN, PRF_BUSY, PRF_STUCK, PRF_UNSUPPORTED };

/* With `block`, waits without limit. A lock that the program itself has counts as taken. WASI has
 * no locks; PRF_UNSUPPORTED there would give each later run a sibling file and a warning. */
PRF_UNLESS_WASI(enum prf_locking prf_os_lock(struct prf_file *file, uint64_t place,
                                             enum prf_lock_mode mode, bool block),
                PRF_TAKEN);
/* Whether another open file has a lock on the place, or with `onward` on any from there on. */
PRF_UNLESS_WASI(bool prf_os_is_locked(const struct prf_file *file, uint64_t place, bool onward),
                false);

/* Whether closing our only descriptor of a file is sure to release its locks at once. */
PRF_UNLESS_WASI(bool prf_os_closing_unlocks(void), true);

/* Moves the file to a high descriptor, which can stay open without being in the program's way. */
PRF_UNLESS_WASI(bool prf_os_move_high(struct prf_file *file), false);
enum {
    PRF_MAPPINGS_KEEP_LOCKS = 1, /* a lock outlasts close while the file is mapped */
    PRF_LOCKS_BAR_WRITES = 2,    /* a write to a place that another has locked fails */
    PRF_MAPPINGS_BAR_CUTS = 4    /* a mapped file cannot be truncated */
};
unsigned prf_os_file_system_flags(const struct prf_file *file);

/* Mappings */

/* Maps `memory->size` bytes shared, over `memory->data` if that is set. Undone by prf_release. */
PRF_UNLESS_WASI(int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory),
                ENOSYS);
/* Puts private zeros in place of whole pages. */
PRF_UNLESS_WASI(int prf_os_map_zeros(struct prf_span memory), ENOSYS);
/* False if a store to this mapped memory is known to bring SIGBUS. */
PRF_ON_LINUX(bool prf_os_can_store(struct prf_span memory), true);

/* Why counters that have no pages of their own cannot be live, and what to do about it. */
const char *prf_os_live_obstacle(void);

/* Sets disk space aside, adding zeros to the file if need be. */
PRF_ON_LINUX(bool prf_os_reserve(const struct prf_file *file, uint64_t at, uint64_t size), false);

/* Times and extended attributes of files */

/* Tells the file from a deleted one that had the same inode number. Zero if unknown. */
PRF_ON_LINUX(uint64_t prf_os_creation_time(const struct prf_file *file), 0);
PRF_ON_LINUX(bool prf_os_touch(const char *path), false);
PRF_ON_LINUX(bool prf_os_set_modified(const struct prf_file *file, uint64_t nanoseconds), false);
PRF_ON_LINUX(bool prf_os_set_attribute(const struct prf_file *file, const char *name,
                                       const void *value, size_t size),
             false);
/* Fails unless the value has exactly this size. */
PRF_ON_LINUX(bool prf_os_get_attribute(const struct prf_file *file, const char *name, void *value,
                                       size_t size),
             false);

/* Processes */

PRF_ON_POSIX(bool prf_os_is_set_id(void), false);
/* Whether this copy of the runtime is part of the main program, and so is never unloaded. */
PRF_UNLESS_WASI(bool prf_os_runs_in_main_program(void), true);

/* Whether the program has a getenv or setenv of its own, as shells do. A library then has to use
 * those, because the program rebuilds environ from its own table. */
PRF_ON_LINUX(bool prf_os_program_keeps_variables(void), false);

/* Adds `entry`, which is `name`=`name`, to an environment that lacks it. The variable outlasts
 * this module. */
PRF_UNLESS_WASI(bool prf_os_add_variable(const char *name, const char *entry, bool use_setenv),
                false);

/* Whether vfork or a bare clone made this process, which may then run in its parent's memory. The
 * second call is surer but unusual, and is false if it cannot tell. */
PRF_ON_LINUX(bool prf_os_is_cloned(void), false);
PRF_ON_LINUX(bool prf_os_has_own_memory(void), true);

/* Turns off a PR_SET_PDEATHSIG of SIGKILL, which could cut a write short. Returns nonzero if it
 * did, to be passed as `parent`. With `deliver`, a parent that died meanwhile kills us now. */
PRF_ON_LINUX(int32_t prf_os_suspend_parent_death_signal(void), 0);
PRF_ON_LINUX(bool prf_os_restore_parent_death_signal(int32_t parent, bool deliver), false);

PRF_ON_POSIX(void prf_os_call_around_fork(void (*before)(void), void (*parent)(void),
                                          void (*child)(void)),
             PRF_NOTHING);
/* From a destructor: calls `function` after those of all other modules. False if it cannot. */
PRF_ON_LINUX(bool prf_os_call_last(void (*function)(void *), void *argument), false);

/* Signals */

struct prf_signal_mask {
    unsigned long signals[16 / sizeof(long)];
    int error;
    bool blocked;
};

/* Blocks all signals but faults, and saves the old mask and errno. */
void prf_os_block_signals(struct prf_signal_mask *mask);
void prf_os_restore_signals(const struct prf_signal_mask *mask);

/* Remembers which signals the program had unblocked. The next two calls concern only those. */
PRF_ON_POSIX(void prf_os_note_program_mask(const struct prf_signal_mask *mask), PRF_NOTHING);

/* Lets the program's signals through while a long wait lasts, so that it can still be ended. */
PRF_ON_POSIX(void prf_os_admit_signals(bool admit), PRF_NOTHING);

/* Whether a SIGTERM, SIGINT, SIGQUIT or SIGHUP is pending because we blocked it. */
PRF_ON_POSIX(bool prf_os_is_told_to_end(void), false);

/* The number of a signal named in lower case without "sig", such as "usr1" or "rtmin"; or zero. */
PRF_ON_POSIX(int prf_os_signal_named(struct prf_span name), 0);
PRF_ON_POSIX(bool prf_os_signal_is_usable(int signal), false);

typedef void prf_signal_handler(int signal);
/* Room for a struct sigaction. */
struct prf_disposition {
    uint64_t native[20];
};
/* A NULL handler is SIG_DFL. `whole`, if given, saves or restores the mask and flags too. */
PRF_ON_POSIX(prf_signal_handler *prf_os_handler(int signal, struct prf_disposition *whole), NULL);
PRF_ON_POSIX(void prf_os_set_handler(int signal, prf_signal_handler *handler,
                                     const struct prf_disposition *whole),
             PRF_NOTHING);

/* Loaded modules */

/* The shared state that some loaded module points to, or NULL. See support/abi.h. */
PRF_UNLESS_WASI(void *prf_os_find_anchored(void), NULL);
const char *prf_os_module_path(const void *image);
/* Reads a module's .comment section from `at` on. Returns how much of `buffer` it fills. */
PRF_ON_LINUX(size_t prf_os_read_comment(const void *image, size_t at, struct prf_span buffer), 0);
/* How many bytes of `memory` belong to sections of the module; SIZE_MAX if unknown. */
PRF_ON_POSIX(size_t prf_os_bytes_in_sections(const void *image, struct prf_span memory), SIZE_MAX);

#pragma GCC diagnostic pop
/* NOLINTEND(misc-unused-parameters, bugprone-macro-parentheses) */

#endif
