/* See this_module.h. */
#ifndef PRF_ABI_MACHO_H
#define PRF_ABI_MACHO_H

#include <stdint.h>

#define PRF_DECLARE_SECTION(name, section)                                                         \
    extern uint8_t name##_begin[] __asm__("section$start$__DATA$" section);                        \
    extern uint8_t name##_end[] __asm__("section$end$__DATA$" section)

#if __STDC_HOSTED__
extern const uint8_t prf_image[] __asm__("___dso_handle");
#define PRF_IMAGE prf_image
__attribute__((visibility("hidden"))) void prf_run_other_destructors(void);
#define PRF_AWAIT_DESTRUCTORS(first) ((first), prf_run_other_destructors())
#else
#define PRF_IMAGE NULL
#endif

#endif
