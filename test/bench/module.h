/* The generated functions. Each object adds its table to one section. */
#ifndef BENCH_MODULE_H
#define BENCH_MODULE_H

#include <stdint.h>
#include <string.h>

typedef void function(int flags, void (*callback)(void));
extern function *const __start_functions[], *const __stop_functions[];
extern void (*const module_callback)(void);

/* "all", or otherwise 1% of them in 20 stretches. */
static inline void run_functions(const char *share)
{
    enum { STRETCHES = 20 };
    const size_t count =
        ((uintptr_t)__stop_functions - (uintptr_t)__start_functions) / sizeof(void *);
    const size_t step = strcmp(share, "all") == 0 ? count : count / STRETCHES;
    const size_t length = step == count ? count : (step + 99) / 100;
    for (size_t first = 0; first < count; first += step)
        for (size_t i = first; i < first + length; i++)
            __start_functions[i](0x55, module_callback);
}

#endif
