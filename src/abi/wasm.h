/* See this_module.h. */
#ifndef PRF_ABI_WASM_H
#define PRF_ABI_WASM_H

#include <stdint.h>

#define PRF_DECLARE_SECTION(name, section)                                                         \
    extern uint8_t name##_begin[] __asm__("__start_" section)                                      \
        __attribute__((weak, visibility("hidden")));                                               \
    extern uint8_t name##_end[] __asm__("__stop_" section)                                         \
        __attribute__((weak, visibility("hidden")))

#define PRF_IMAGE NULL

#endif
