/* How the POSIX implementations call the system. A result is the call's own, or minus its errno.
 *
 * Programs mock, wrap and preload libc's functions, and sanitizers intercept them. So on Linux we
 * go to the kernel directly. */
#ifndef PRF_POSIX_H
#define PRF_POSIX_H

#include "os/features.h"

#define PRF_THROUGH_LIBC(name, ...)                                                                \
    __extension__({                                                                                \
        const int saved_ = errno;                                                                  \
        long result_;                                                                              \
        while ((result_ = (long)name(__VA_ARGS__)) == -1 && errno == EINTR) {                      \
        }                                                                                          \
        result_ = result_ == -1 ? -errno : result_;                                                \
        errno = saved_;                                                                            \
        result_;                                                                                   \
    })

#ifdef __linux__
#include <sys/syscall.h>
long prf_system_call(long a, long b, long c, long d, long e, long f, long number);
#define PRF_SIX(a, b, c, d, e, f, ...)                                                             \
    (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define PRF_CALL(name, ...) prf_system_call(PRF_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0), SYS_##name)
#else
#define PRF_CALL PRF_THROUGH_LIBC
#endif

/* A wide call has offsets, times or structures that each processor's kernel takes in its own way.
 * We know two of these ways, and leave the others to libc. */
#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define PRF_KNOWS_KERNEL
#define PRF_WIDE_CALL PRF_CALL
#else
#define PRF_WIDE_CALL PRF_THROUGH_LIBC
#endif

/* Goes around each call that stock's exit does not make. */
#define PRF_UNLESS_SANDBOXED(call) (prf_os_is_sandboxed() ? -(long)ENOSYS : (call))

static inline int prf_error_of(long result)
{
    enum { MAX_ERROR = 4095 };
    return result < 0 && result >= -MAX_ERROR ? (int)-result : 0;
}

/* The same for a write. Some errors come with a signal, which is blocked now but would kill the
 * program later; this takes it away. */
int prf_write_error_of(long result);

/* For WASI, which cannot copy a descriptor: opens a file with one above the standard three. */
long prf_open_again_higher(const char *path, int flags);

/* Whether this is the list that the process was started with. */
bool prf_is_first_environment(char *const *list);

/* Whether a signal reports a fault of the thread that gets it. */
bool prf_is_fault(int signal);

/* For names and lines of /proc. The first builds a path in `space`, which has room for it. The
 * second takes a number and the character after it off a line. */
const char *prf_numbered(char *space, const char *before, uint32_t number, const char *after);
uint64_t prf_take_number(const char **line, unsigned base);

#endif
