/* Forks and threads. */
#include "os/posix.h"

#include <pthread.h>
#include <unistd.h>

/* These are called only beside a module of 1.0, which brings them in. */
extern __typeof__(pthread_mutex_lock) pthread_mutex_lock __attribute__((weak));
extern __typeof__(pthread_mutex_unlock) pthread_mutex_unlock __attribute__((weak));

extern void *__dso_handle __attribute__((visibility("hidden")));

int prf_os_fork(void)
{
    return fork();
}

void prf_os_call_in_forked_child(void (*function)(void))
{
#ifdef __GLIBC__
    /* Older versions have pthread_atfork only in libpthread. */
    extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
    __register_atfork(NULL, NULL, function, __dso_handle);
#else
    pthread_atfork(NULL, NULL, function);
#endif
}

bool prf_os_use_mutex(void *mutex, bool take)
{
    return (take ? pthread_mutex_lock(mutex) : pthread_mutex_unlock(mutex)) == 0;
}
