/* The generated functions. Each object adds its table to one section. */
#ifndef BENCH_MODULE_H
#define BENCH_MODULE_H

#include <stdint.h>
#include <string.h>

typedef void function(int flags, void (*callback)(void));
extern function *const __start_functions[], *const __stop_functions[];
extern void (*const module_callback)(void);

static inline size_t function_count(void)
{
    return ((uintptr_t)__stop_functions - (uintptr_t)__start_functions) / sizeof(void *);
}

static inline void run_at_random(uint64_t *seed, size_t calls)
{
    while (calls--) {
        *seed = *seed * UINT64_C(6364136223846793005) + 1;
        __start_functions[(*seed >> 33) % function_count()](0x55, module_callback);
    }
}

/* "all", 1% of them in 20 "stretches", 1% at "random", or 10% at random, which writes all "pages".
 */
static inline void run_functions(const char *share)
{
    enum { STRETCHES = 20 };
    const size_t count = function_count();
    if (strcmp(share, "random") == 0 || strcmp(share, "pages") == 0) {
        run_at_random(&(uint64_t){1}, count / (*share == 'r' ? 100 : 10));
        return;
    }
    const size_t step = strcmp(share, "all") == 0 ? count : count / STRETCHES;
    const size_t length = step == count ? count : (step + 99) / 100;
    for (size_t first = 0; first < count; first += step)
        for (size_t i = first; i < first + length; i++)
            __start_functions[i](0x55, module_callback);
}

#endif
