/* The file and process calls that every port implements. Optional ones are in features.h.
 *
 * An int result is zero, or an error number that serves only for a message. Interrupted and short
 * transfers are resumed. Everything here may run in a signal handler. */
#ifndef PRF_OS_H
#define PRF_OS_H

#include "support/host.h"

#ifdef _WIN32
#include "os/windows_basics.h"
#else
#include <errno.h>

static inline bool prf_os_is_separator(char character)
{
    return character == '/';
}

static inline size_t prf_os_drive_length(const char *path)
{
    (void)path;
    return 0;
}

/* Whether exit has killed the other threads, perhaps while one of them held our lock. */
static inline bool prf_os_other_threads_are_gone(void)
{
    return false;
}
#endif

/* Names */

enum { PRF_MAX_PATH = 4095 };

/* True for "C:name" too, since no directory can be put before that. */
static inline bool prf_os_is_absolute(const char *path)
{
    return prf_os_is_separator(*path) || prf_os_drive_length(path);
}

/* The result of a call on a path: the kind of failure, and the error number for a message. */
struct prf_reply {
    enum { PRF_DONE, PRF_ABSENT, PRF_PRESENT, PRF_FORBIDDEN, PRF_OTHER_ERROR } answer;
    int error;
};

struct prf_file_id {
    uint64_t device, inode;
};

static inline bool prf_same_file(struct prf_file_id a, struct prf_file_id b)
{
    return a.device == b.device && a.inode == b.inode;
}

struct prf_file_info {
    struct prf_file_id id;
    uint64_t size, modified; /* the time is in nanoseconds */
    uint32_t names;          /* hard links */
    bool regular, has_holes;
};

/* Without `follow`, a link is described rather than its target. */
struct prf_reply prf_os_path_info(const char *path, bool follow, struct prf_file_info *info);
/* The owner gets its part of `mode`, whatever the umask. */
struct prf_reply prf_os_make_directory(const char *path, unsigned mode);
int prf_os_working_directory(char *path, size_t capacity);

/* Files */

struct prf_file {
    int descriptor;
    bool borrowed;   /* the program's own, and perhaps shared with other processes */
    bool appends;    /* a borrowed one that was in append mode */
    bool write_only; /* as it was opened */
    bool is_high;    /* see prf_os_move_high */
    uint8_t locks;   /* an enum prf_lock_kind, once it is known */
};

enum prf_open_mode {
    PRF_OPEN_EXISTING, /* to read and write, like the next two */
    PRF_OPEN_NEW,
    PRF_OPEN_EITHER,
    PRF_OPEN_TO_READ,
    PRF_OPEN_TO_WRITE /* a pipe is PRF_ABSENT while it has no reader */
};

/* The descriptor is never 0, 1 or 2, and is closed on exec. */
struct prf_reply prf_os_open(const char *path, enum prf_open_mode mode, struct prf_file *file);
/* Makes one of the program's descriptors usable like one of ours, until it is closed. */
void prf_os_borrow(int descriptor, struct prf_file *file);
int prf_os_close(const struct prf_file *file);
int prf_os_file_info(const struct prf_file *file, struct prf_file_info *info);
int prf_os_resize(const struct prf_file *file, uint64_t size);
int prf_os_read(const struct prf_file *file, uint64_t at, void *data, size_t size);
/* NULL `data` means zeros. */
int prf_os_write(const struct prf_file *file, uint64_t at, const void *data, size_t size);

/* Writes at the file's own position, and waits for a slow reader. */
int prf_os_send(const struct prf_file *file, const void *data, size_t size);
/* Appends in one piece, even while others do, and sets `*at` to where the data went. */
int prf_os_send_to_end(const struct prf_file *file, const void *data, size_t size, size_t *at);
void prf_os_print_error(const char *text, size_t size);

/* The program's own stdio streams */

int prf_os_stream_descriptor(void *stream);
int64_t prf_os_stream_position(void *stream);
/* With NULL `data`, flushes. Either can block. */
int prf_os_stream_write(void *stream, const void *data, size_t size);

/* The process */

uint32_t prf_os_process_id(void);
size_t prf_os_page_size(void);
/* A number that is unlikely to come up again, here or in another process. */
uint64_t prf_os_random(void);
void prf_os_host_name(char *name, size_t capacity);
const char *prf_os_variable(const char *name);
/* False once the program has cleared its environment, or written over all of it. */
bool prf_os_has_variables(void);
const char *prf_os_error_text(int error);

#endif
