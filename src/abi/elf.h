/* See this_module.h. */
#ifndef PRF_ABI_ELF_H
#define PRF_ABI_ELF_H

#include <stdint.h>

/* gcc forgets the visibility of a declaration that has a label. */
#define PRF_DECLARE_SECTION(name, section)                                                         \
    __asm__(".weak __start_" section ", __stop_" section "\n"                                      \
            ".hidden __start_" section ", __stop_" section);                                       \
    extern uint8_t name##_begin[] __asm__("__start_" section) __attribute__((weak));               \
    extern uint8_t name##_end[] __asm__("__stop_" section) __attribute__((weak))

#if __STDC_HOSTED__
extern const uint8_t __ehdr_start[] __attribute__((weak, visibility("hidden")));
#define PRF_IMAGE __ehdr_start
#else
#define PRF_IMAGE NULL
#endif

#endif
