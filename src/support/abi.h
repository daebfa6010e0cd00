/* The names by which the copies of the runtime in one process find each other. Each name holds the
 * ABI number, so a copy never meets one of another release, and each saves its own modules. */
#ifndef PRF_SUPPORT_ABI_H
#define PRF_SUPPORT_ABI_H

/* Raise this in each release that changes a struct or a PRF_ENTRY function which modules share. It
 * is also the number in the shared library's soname. */
#define PRF_ABI 2

#define PRF_QUOTE(text) #text
#define PRF_TEXT_OF(macro) PRF_QUOTE(macro)
#define PRF_ABI_TEXT PRF_TEXT_OF(PRF_ABI)

/* Follows the declaration of each function that a module calls in the shared library. The loader
 * binds by name alone, and would otherwise hand one release's modules to another's library. */
#ifdef PRF_BUILDING_SHARED
#define PRF_ENTRY(name) __asm__(#name "_abi" PRF_ABI_TEXT) __attribute__((visibility("default")))
#elif defined(__ELF__)
#define PRF_ENTRY(name) __asm__(#name "_abi" PRF_ABI_TEXT)
#else
#define PRF_ENTRY(name)
#endif

/* A program may supply a variable by replacing getenv. Each module passes its own getenv, because
 * --wrap does not reach the shared library. */
typedef char *prf_getenv(const char *name);

/* Static copies export no symbol. Each module instead has a pointer to the shared state, its
 * "anchor", which the other copies find through the loader's tables. In ELF, a note of type PRF_ABI
 * holds the distance to that pointer. */
#define PRF_ANCHOR_NOTE_OWNER "libprof"

/* In Mach-O the pointer has a section to itself. In PE, a section holds a struct prf_anchored. */
#define PRF_ANCHOR_SECTION "__libprofile" PRF_ABI_TEXT
#define PRF_ANCHOR_PE_SECTION ".lprof" PRF_ABI_TEXT

/* A built-in file name that starts with this is used even if LLVM_PROFILE_FILE is set. */
#define PRF_OUTRANKING_NAME "\1"

#endif
