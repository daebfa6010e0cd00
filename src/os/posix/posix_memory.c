/* Memory from a static pool or mmap. A program without libc still links, and gets only the pool. */
#include "os/posix/posix.h"

#include <sys/mman.h>

#ifdef __linux__
extern __typeof__(mmap) mmap __attribute__((weak));
extern __typeof__(munmap) munmap __attribute__((weak));
extern __typeof__(__errno_location) __errno_location __attribute__((weak));
extern void __msan_unpoison(const volatile void *memory, size_t size) __attribute__((weak));
#define IS_LINKED(function) (&(function) != NULL)
#else
#define IS_LINKED(function) true
#endif

/* A mapping and its first page cost as much as ten other system calls, so small requests share
 * this static memory while it lasts. */
enum { UNITS = 32, UNIT_SIZE = 256, POOL_SIZE = UNITS * UNIT_SIZE };

/* The shared runtime has one set of pools for all modules, so it needs more. */
#ifdef PRF_BUILDING_SHARED
enum { POOLS = 128 };
#else
enum { POOLS = 4 };
#endif

static _Alignas(16) uint8_t small_pools[POOLS * POOL_SIZE];
PRF_IN_DATA static uint32_t taken[POOLS]; /* a bit for each unit */

static uint32_t units_for(size_t size)
{
    return (UINT32_C(1) << (size + UNIT_SIZE - 1) / UNIT_SIZE) - 1;
}

static uint8_t *take_from_small_pool(size_t size)
{
    for (size_t pool = 0; pool < POOLS; pool++) {
        uint32_t seen = PRF_LOAD(&taken[pool]);
        for (size_t unit = 0; ~seen && unit * UNIT_SIZE + size <= POOL_SIZE; unit++) {
            const uint32_t wanted = units_for(size) << unit;
            if (!(seen & wanted) && PRF_SWAP_IF(&taken[pool], &seen, seen + wanted))
                return small_pools + pool * POOL_SIZE + unit * UNIT_SIZE;
        }
    }
    return NULL;
}

struct prf_span prf_allocate(size_t size)
{
    if (!size)
        return (struct prf_span){0};
    uint8_t *const small = size < PRF_OWN_MAPPING ? take_from_small_pool(size) : NULL;
    if (small)
        return (struct prf_span){small, size};
    if (!IS_LINKED(__errno_location))
        return (struct prf_span){0};
    const long address = PRF_WIDE_CALL(mmap, NULL, size, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    return prf_error_of(address) ? (struct prf_span){0} : (struct prf_span){(void *)address, size};
}

void prf_release(struct prf_span *memory)
{
    /* Empty the span first, or a child forked meanwhile would point to unmapped memory. */
    const struct prf_span old = *memory;
    *memory = (struct prf_span){0};
    const size_t at = (uintptr_t)old.data - (uintptr_t)small_pools;
    if (at < sizeof small_pools) {
        prf_fill(old.data, 0, old.size);
        PRF_ADD(&taken[at / POOL_SIZE], -(units_for(old.size) << at / UNIT_SIZE % UNITS));
    } else if (old.data) {
        PRF_WIDE_CALL(munmap, old.data, old.size);
    }
}

#ifdef __linux__
void prf_unpoison(const void *data, size_t size)
{
    if (IS_LINKED(__msan_unpoison))
        __msan_unpoison(data, size);
}
#endif

bool prf_is_only_thread(void)
{
#ifdef __GLIBC__
    /* From glibc 2.32 on. It stays zero once there has been a second thread. */
    extern char __libc_single_threaded __attribute__((weak));
    return IS_LINKED(__libc_single_threaded) && __libc_single_threaded;
#else
    return false;
#endif
}
