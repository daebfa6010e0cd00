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

/* PRF_WIDE_CALL is for calls with offsets, times or structures, whose layout differs between
 * processors. We know it for x86-64 and AArch64, and leave the others to libc. */
#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define PRF_KNOWS_KERNEL
#define PRF_WIDE_CALL PRF_CALL
#else
#define PRF_WIDE_CALL PRF_THROUGH_LIBC
#endif

/* Wraps each call that stock's exit does not make, for which a seccomp filter might kill us. */
#define PRF_UNLESS_SANDBOXED(call) (prf_os_is_sandboxed() ? -(long)ENOSYS : (call))

static inline int prf_error_of(long result)
{
    enum { MAX_ERROR = 4095 };
    return result < 0 && result >= -MAX_ERROR ? (int)-result : 0;
}

/* prf_error_of for a write. EPIPE and EFBIG come with a signal, which is blocked now but would kill
 * the program later; this discards it. */
int prf_write_error_of(long result);

/* For WASI, which cannot copy a descriptor: opens a file with one above the standard three. */
long prf_open_again_higher(const char *path, int flags);

/* Whether `list` is the environ that the process was started with, which nobody will free. */
bool prf_is_first_environment(char *const *list);

/* One read at the file's own position. Zero at the end, or on an error. */
size_t prf_os_receive(const struct prf_file *file, void *data, size_t size);

#endif
