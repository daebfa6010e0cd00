/* See this_module.h. */
#ifndef PRF_ABI_COFF_H
#define PRF_ABI_COFF_H

#include <stdint.h>

/* coff_sections.c has these labels. */
#define PRF_DECLARE_SECTION(name, section)                                                         \
    extern uint8_t name##_begin[] __asm__("prf_start" section)                                     \
        __attribute__((visibility("hidden")));                                                     \
    extern uint8_t name##_end[] __asm__("prf_stop" section) __attribute__((visibility("hidden")))

extern const uint8_t __ImageBase[];
#define PRF_IMAGE __ImageBase

/* Each module has its own list of exit handlers, which a library runs when it is unloaded. */
int atexit(void (*function)(void));
#define PRF_AT_EXIT(function) atexit((void (*)(void))(function))

/* A C runtime that is a DLL runs no destructor functions. The earliest exit handlers come last. */
#define PRF_DESTRUCTOR(priority, function)                                                         \
    static void function(void);                                                                    \
    __attribute__((constructor(priority))) static void expect_##function(void)                     \
    {                                                                                              \
        atexit(function);                                                                          \
    }                                                                                              \
    static void function(void)

/* The C library may be absent, and its answers are not in UTF-8. */
#define PRF_GETENV NULL

/* An export would be bound to at link time, and take the place of the importer's own copy. */
#define PRF_EXPORTED
/* Not every linker takes a member from an archive for a weak symbol. */
#define PRF_WEAK_IN_ARCHIVE

#endif
