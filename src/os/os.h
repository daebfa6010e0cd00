/* Everything that the file layer needs from a system.
 *
 * An int result is zero or an error number. Interrupted and short transfers are resumed. All of
 * it may run in a signal handler, between prf_os_pause and prf_os_resume. */
#ifndef PRF_OS_OS_H
#define PRF_OS_OS_H

#include "core/host.h"

#include <errno.h>

/* Files */

enum { PRF_MAX_PATH = 4095 };

struct prf_file {
    int descriptor;
    bool borrowed; /* the program's own, and perhaps shared with other processes */
    bool appends;  /* a borrowed one that was in append mode */
};

struct prf_file_id {
    uint64_t device, inode;
};

struct prf_file_info {
    struct prf_file_id id;
    uint64_t size;
    uint64_t modified; /* nanoseconds */
    bool regular, unlinked, has_holes;
};

enum prf_open_mode {
    PRF_OPEN_EXISTING, /* to read and write, like the next two */
    PRF_OPEN_NEW,
    PRF_OPEN_EITHER,
    PRF_OPEN_TO_READ,
    PRF_OPEN_TO_EMPTY,
    PRF_OPEN_TO_STREAM /* a device or a pipe; ENXIO while a pipe has no reader */
};

static inline bool prf_same_file(struct prf_file_id a, struct prf_file_id b)
{
    return a.device == b.device && a.inode == b.inode;
}

/* A new file is usable by its owner whatever the umask. No file gets a standard descriptor. */
int prf_os_open(const char *path, enum prf_open_mode mode, struct prf_file *file);
/* Makes one of the program's descriptors usable like one of ours, until it is closed. */
void prf_os_borrow(int descriptor, struct prf_file *file);
int prf_os_close(const struct prf_file *file);
int prf_os_path_info(const char *path, struct prf_file_info *info);
int prf_os_file_info(const struct prf_file *file, struct prf_file_info *info);
int prf_os_read(const struct prf_file *file, uint64_t at, void *data, size_t size);
/* NULL `data` means zeros. */
int prf_os_write(const struct prf_file *file, uint64_t at, const void *data, size_t size);
/* Writes at the file's own position. ETIMEDOUT if the other end takes nothing for ten seconds. */
int prf_os_send(const struct prf_file *file, const void *data, size_t size);
int prf_os_resize(const struct prf_file *file, uint64_t size);
/* Sets disk space aside, adding zeros to the file if need be. ENOTSUP where that is unknown. */
int prf_os_reserve(const struct prf_file *file, uint64_t at, uint64_t size);

int prf_os_set_modified(const struct prf_file *file, uint64_t nanoseconds);

int prf_os_rename(const char *from, const char *to);
/* Gives a file a second name. EEXIST if that is taken. */
int prf_os_link(const char *from, const char *to);
int prf_os_remove(const char *path);
/* A new directory is usable by its owner whatever the umask. */
int prf_os_make_directory(const char *path, unsigned mode);
int prf_os_working_directory(char *path, size_t capacity);

/* Locks. Each covers one byte's place in a file, and lasts while the file is open or mapped. */

enum prf_lock_mode { PRF_UNLOCKED, PRF_SHARED, PRF_EXCLUSIVE };

/* Never waits: EAGAIN if the lock is held, ENOLCK if the file system has none. */
int prf_os_lock(const struct prf_file *file, uint64_t place, enum prf_lock_mode mode);
bool prf_os_lock_is_held(const struct prf_file *file, uint64_t place);
/* Keeps a file's locks after it is closed, until `pin` is released with prf_release. */
int prf_os_pin(const struct prf_file *file, struct prf_span *pin);

/* Notes are kept beside a file's contents, where the file system allows it. */

void prf_os_set_note(const struct prf_file *file, const char *name, const void *note, size_t size);
/* False unless there is a note of just that size. */
bool prf_os_get_note(const struct prf_file *file, const char *name, void *note, size_t size);

/* A note that names this process, and so outlasts exec. */
void prf_os_sign(const struct prf_file *file);
void prf_os_unsign(const struct prf_file *file);
bool prf_os_is_signed_by_us(const struct prf_file *file);

/* Memory */

size_t prf_os_page_size(void);
/* Maps `memory->size` bytes shared, over `memory->data` if that is set. Undone by prf_release. */
int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory);
/* Puts private zeros in place of whole pages. */
int prf_os_map_zeros(struct prf_span memory);
/* Makes sure that stores to mapped memory will succeed, where the system can tell. */
int prf_os_prepare_stores(struct prf_span memory);

/* Reports every part of a section of the module at `image` that may differ from the module's file,
 * as offsets. False if that cannot be known. `written` is static data that has been written to. */
typedef void prf_range_visitor(void *context, size_t at, size_t size);
bool prf_os_find_written(struct prf_span section, const void *image, const void *written,
                         struct prf_span scratch, prf_range_visitor *visit, void *context);

/* The process */

struct prf_pause {
    uint64_t signals[16];
    int cancellation, error;
};

/* Holds off signals and cancellation, and saves errno. */
void prf_os_pause(struct prf_pause *pause);
void prf_os_resume(const struct prf_pause *pause);

/* Zeroed memory is an unlocked mutex. A forked child finds it unlocked. */
struct prf_mutex {
    int32_t process;
    uint64_t native[8];
};

/* EDEADLK if this thread has it already. */
int prf_os_mutex_lock(struct prf_mutex *mutex);
void prf_os_mutex_unlock(struct prf_mutex *mutex);

uint32_t prf_os_process_id(void);
uint64_t prf_os_nanoseconds(void);
void prf_os_sleep(uint32_t microseconds);
void prf_os_host_name(char *name, size_t capacity);
const char *prf_os_variable(const char *name);
/* NULL in a set-id program. */
const char *prf_os_trusted_variable(const char *name);
const char *prf_os_error_text(int error);
void prf_os_print_error(const char *text, size_t size);

/* The number of a signal named in lower case without "sig", such as "usr1" or "rtmin"; or zero. */
int prf_os_signal_named(const char *name);
bool prf_os_signal_is_usable(int signal);
typedef void prf_signal_handler(int signal);
/* These return the handler that was, or is, in place. NULL stands for the default. */
prf_signal_handler *prf_os_set_handler(int signal, prf_signal_handler *handler);
prf_signal_handler *prf_os_handler(int signal);

int prf_os_fork(void);
void prf_os_call_in_forked_child(void (*function)(void));
/* From a destructor: calls `function` after those of all other modules. False if it cannot. */
bool prf_os_call_last(void (*function)(int, void *), void *argument);

/* The program's own stdio streams */

int prf_os_stream_descriptor(void *stream);
int64_t prf_os_stream_position(void *stream);
int prf_os_stream_write(void *stream, const void *data, size_t size);
int prf_os_stream_flush(void *stream);

/* Loaded modules, each known by the address of its first byte */

bool prf_os_is_main_program(const void *image);
/* Whether this copy of the runtime is part of the main program, and so is never unloaded. */
bool prf_os_runs_in_main_program(void);
/* Reads a module's .comment section from `at` on. Returns the part of `buffer` that it fills. */
struct prf_span prf_os_read_comment(const void *image, size_t at, struct prf_span buffer);
/* The first value other than NULL among the anchors of all modules: see abi/anchor.c. */
void *prf_os_find_anchored(void);

#endif
