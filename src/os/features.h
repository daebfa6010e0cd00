/* What a system may lack. A port leaves a feature out, by linking a without_*.c; a file system, a
 * sandbox or a shortage of memory takes it away at run time. Callers cannot tell which, and keep
 * their counts either way. */
#ifndef PRF_OS_FEATURES_H
#define PRF_OS_FEATURES_H

#include "os/os.h"

/* Sandboxes */

/* A number that changes when the program puts a system call filter on this thread. */
uint32_t prf_os_filters(void);
/* From now on, makes only the calls that stock's exit makes. Most features are then absent. */
void prf_os_enter_sandbox(void);
bool prf_os_is_sandboxed(void);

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

/* With `block`, waits without limit. A lock that the program itself has counts as taken. */
enum prf_locking prf_os_lock(struct prf_file *file, uint64_t place, enum prf_lock_mode mode,
                             bool block);
/* Whether somebody else has the place, or any place from `first` on. */
bool prf_os_is_locked(const struct prf_file *file, uint64_t place);
bool prf_os_is_locked_from(const struct prf_file *file, uint64_t first);

/* Whether closing our only descriptor of a file is sure to release its locks at once. */
bool prf_os_closing_unlocks(void);

/* Gives the file a descriptor that can stay open without getting in the program's way. */
bool prf_os_move_high(struct prf_file *file);
enum { PRF_MAPPINGS_KEEP_LOCKS = 1, PRF_LOCKS_BAR_WRITES = 2, PRF_MAPPINGS_BAR_CUTS = 4 };
/* Those of the three that are known to hold on the file's file system. */
unsigned prf_os_file_system_flags(const struct prf_file *file);

/* Mappings */

/* Maps `memory->size` bytes shared, over `memory->data` if that is set. Undone by prf_release. */
int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory);
/* Puts private zeros in place of whole pages. */
int prf_os_map_zeros(struct prf_span memory);
/* False if a store to this mapped memory is known to bring SIGBUS. */
bool prf_os_can_store(struct prf_span memory);

/* Why counters that have no pages of their own cannot be live, and what to do about it. */
const char *prf_os_live_obstacle(void);

/* Sets disk space aside, adding zeros to the file if need be. */
bool prf_os_reserve(const struct prf_file *file, uint64_t at, uint64_t size);

/* What is kept beside a file's contents */

/* Tells the file from an earlier one that had its id. Zero if unknown. */
uint64_t prf_os_creation_time(const struct prf_file *file);
bool prf_os_touch(const char *path);
bool prf_os_set_modified(const struct prf_file *file, uint64_t nanoseconds);
/* A get succeeds only for one of just that size. */
bool prf_os_set_attribute(const struct prf_file *file, const char *name, const void *value,
                          size_t size);
bool prf_os_get_attribute(const struct prf_file *file, const char *name, void *value, size_t size);

/* Processes */

/* Whether the program has a getenv or setenv of its own, as shells do. A library then has to use
 * those, because the program rebuilds environ from its own table. */
bool prf_os_program_keeps_variables(void);

/* Gives the environment, which lacks it, a variable whose value is its name. It stays there when
 * this module is unloaded. */
bool prf_os_add_variable(const char *name, bool use_setenv);

/* Whether vfork or a bare clone made this process, which may then run in its parent's memory. The
 * second call is surer but unusual, and is false if it cannot tell. */
bool prf_os_is_cloned(void);
bool prf_os_has_own_memory(void);

/* Holds off the SIGKILL that a parent's death would bring. Returns the parent if there is one to
 * hold off, for the second call, which with `deliver` makes up for a missed one. */
int32_t prf_os_suspend_parent_death_signal(void);
bool prf_os_restore_parent_death_signal(int32_t parent, bool deliver);

int prf_os_fork(void);
void prf_os_call_in_forked_child(void (*function)(void));
/* From a destructor: calls `function` after those of all other modules. False if it cannot. */
bool prf_os_call_last(void (*function)(void *), void *argument);

/* Signals */

struct prf_signal_mask {
    unsigned long signals[16 / sizeof(long)];
    int error;
    bool blocked;
};

/* Holds off signals, and saves errno. */
void prf_os_block_signals(struct prf_signal_mask *mask);
void prf_os_restore_signals(const struct prf_signal_mask *mask);

/* The next two calls go by the mask that `mask` saved.  */
void prf_os_note_program_mask(const struct prf_signal_mask *mask);

/* Lets the program's signals through while a long wait lasts, so that it can still be ended. */
void prf_os_admit_signals(bool admit);

/* Whether we are holding back a SIGTERM, SIGINT, SIGQUIT or SIGHUP. */
bool prf_os_is_told_to_end(void);

/* The number of a signal named in lower case without "sig", such as "usr1" or "rtmin"; or zero. */
int prf_os_signal_named(struct prf_span name);
bool prf_os_signal_is_usable(int signal);

typedef void prf_signal_handler(int signal);
/* All that a signal does: its handler, with the mask and the flags. */
struct prf_disposition {
    uint64_t native[20];
};
/* NULL stands for the default. The first fills `whole`, which the second then restores. */
prf_signal_handler *prf_os_handler(int signal, struct prf_disposition *whole);
void prf_os_set_handler(int signal, prf_signal_handler *handler,
                        const struct prf_disposition *whole);

/* Loaded modules */

/* The first value other than NULL among the anchors of all modules: see abi.h. */
void *prf_os_find_anchored(void);
const char *prf_os_module_path(const void *image);
/* Reads a module's .comment section from `at` on. Returns how much of `buffer` it fills. */
size_t prf_os_read_comment(const void *image, size_t at, struct prf_span buffer);
/* How many bytes of `memory` belong to sections of the module; SIZE_MAX if unknown. */
size_t prf_os_occupied(const void *image, struct prf_span memory);

#endif
