/* The core's needs, met through weak references so that a program without libc still links. */
#include "core/host.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#ifdef __linux__
extern __typeof__(mmap) mmap __attribute__((weak));
extern __typeof__(munmap) munmap __attribute__((weak));
extern __typeof__(pthread_self) pthread_self __attribute__((weak));
extern __typeof__(__errno_location) __errno_location __attribute__((weak));
#define IS_LINKED(function) (&(function) != NULL)
#else
#define IS_LINKED(function) true
#endif

struct prf_span prf_allocate(size_t size)
{
    if (!IS_LINKED(mmap))
        return (struct prf_span){0};
    const int saved = errno;
    void *const memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    errno = saved;
    return memory == MAP_FAILED ? (struct prf_span){0} : (struct prf_span){memory, size};
}

void prf_release(struct prf_span *memory)
{
    /* Forgotten first, so that a fork in between cannot leave a pointer to nothing. */
    const struct prf_span old = *memory;
    *memory = (struct prf_span){0};
    if (old.data && IS_LINKED(munmap))
        munmap(old.data, old.size);
}

uintptr_t prf_thread_id(void)
{
    return IS_LINKED(pthread_self) ? (uintptr_t)pthread_self() : 0;
}
