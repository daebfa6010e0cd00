/* The functions of libc that the program and its libraries reach through threads/calls.c. Each is
 * listed with what to do first. */
#ifndef PRF_THREADS_WATCHED_H
#define PRF_THREADS_WATCHED_H

#define PRF_WATCHED(X)                                                                             \
    X(pthread_create, CREATES_POSIX)                                                               \
    X(thrd_create, CREATES_C11)                                                                    \
    X(pthread_attr_setsigmask_np, ALWAYS)                                                          \
    X(timer_create, IF_THREAD_NOTIFIES)                                                            \
    X(mq_notify, IF_THREAD_NOTIFIES)                                                               \
    X(aio_read, ALWAYS)                                                                            \
    X(aio_read64, ALWAYS)                                                                          \
    X(aio_write, ALWAYS)                                                                           \
    X(aio_write64, ALWAYS)                                                                         \
    X(aio_fsync, ALWAYS)                                                                           \
    X(aio_fsync64, ALWAYS)                                                                         \
    X(lio_listio, ALWAYS)                                                                          \
    X(lio_listio64, ALWAYS)                                                                        \
    X(clone, ALWAYS)                                                                               \
    X(_Fork, ALWAYS)                                                                               \
    X(arch_prctl, ALWAYS)                                                                          \
    X(mprotect, IF_COVERS_CODE)                                                                    \
    X(pkey_mprotect, IF_COVERS_CODE)                                                               \
    X(prctl, IF_CONFINES)                                                                          \
    X(syscall, BY_NUMBER)

/* A static link that names one of these gets a warning, or has no use for it. */
#define PRF_WATCHED_IF_DYNAMIC(X)                                                                  \
    X(getaddrinfo_a, ALWAYS)                                                                       \
    X(dlsym, IF_BYPASSES_US)                                                                       \
    X(dlmopen, ALWAYS)                                                                             \
    X(dlopen, IF_BINDS_DEEPLY)

#endif
