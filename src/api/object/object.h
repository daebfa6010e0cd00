/* What differs between ELF, COFF, Mach-O and WebAssembly. */
#ifndef PRF_OBJECT_H
#define PRF_OBJECT_H

#include <stdint.h>

/* Each has these:
 *   PRF_DECLARE_SECTION(name, section)  name_begin and name_end, for a section that may be absent
 *   PRF_IMAGE                           the module's first byte, or NULL
 * and, if a destructor's priority does not make it the last:
 *   PRF_AWAIT_DESTRUCTORS(first)        evaluates `first`, and runs those that are still to come */
#ifdef __APPLE__

#define PRF_DECLARE_SECTION(name, section)                                                         \
    extern uint8_t name##_begin[] __asm__("section$start$__DATA$" section);                        \
    extern uint8_t name##_end[] __asm__("section$end$__DATA$" section)

#if __STDC_HOSTED__
extern const uint8_t prf_image[] __asm__("___dso_handle");
#define PRF_IMAGE prf_image
__attribute__((visibility("hidden"))) void prf_run_other_destructors(void);
#define PRF_AWAIT_DESTRUCTORS(first) ((first), prf_run_other_destructors())
#endif

#elif defined(_WIN32)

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

#elif defined(__wasm__)

#define PRF_DECLARE_SECTION(name, section)                                                         \
    extern uint8_t name##_begin[] __asm__("__start_" section)                                      \
        __attribute__((weak, visibility("hidden")));                                               \
    extern uint8_t name##_end[] __asm__("__stop_" section)                                         \
        __attribute__((weak, visibility("hidden")))

#else

/* gcc forgets the visibility of a declaration that has a label. */
#define PRF_DECLARE_SECTION(name, section)                                                         \
    __asm__(".weak __start_" section ", __stop_" section "\n"                                      \
            ".hidden __start_" section ", __stop_" section);                                       \
    extern uint8_t name##_begin[] __asm__("__start_" section) __attribute__((weak));               \
    extern uint8_t name##_end[] __asm__("__stop_" section) __attribute__((weak))

#if __STDC_HOSTED__
extern const uint8_t __ehdr_start[] __attribute__((weak, visibility("hidden")));
#define PRF_IMAGE __ehdr_start
#endif

#endif

/* For all formats but COFF. */
#ifndef PRF_AT_EXIT
extern void *__dso_handle __attribute__((visibility("hidden")));
int __cxa_atexit(void (*function)(void *), void *argument, void *module_handle);
/* This is atexit, by a name that programs do not mock. With the handle, dlclose runs it too. */
#define PRF_AT_EXIT(function) __cxa_atexit(function, NULL, (void *)&__dso_handle)
#define PRF_DESTRUCTOR(priority, function)                                                         \
    __attribute__((destructor(priority))) static void function(void)
char *getenv(const char *name);
#define PRF_GETENV getenv
#define PRF_EXPORTED __attribute__((visibility("default")))
#define PRF_WEAK_IN_ARCHIVE __attribute__((weak))
#endif

#if defined(_WIN32) || defined(__wasm__)
#define PRF_FORK NULL
#else
int fork(void);
#define PRF_FORK fork
#endif

#ifndef PRF_IMAGE
#define PRF_IMAGE NULL
#endif
#ifndef PRF_AWAIT_DESTRUCTORS
#define PRF_AWAIT_DESTRUCTORS(first) ((void)0)
#endif

#endif
