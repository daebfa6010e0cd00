/* The module that this copy of abi/ is linked into. Every symbol here is hidden, so that each
 * executable and shared object has its own. */
#ifndef PRF_ABI_THIS_MODULE_H
#define PRF_ABI_THIS_MODULE_H

#include "core/descriptor.h"

#include <libprofile/instr_prof.h>
#include <libprofile/libprofile.h>

#pragma GCC visibility push(hidden)
extern struct prf_binary prf_this_binary;
extern const struct prf_client prf_this_client;
extern void *prf_this_anchor;
/* Being linked with us is then no sign that the module is meant to have a profile. */
extern bool prf_this_may_be_uninstrumented;
int prf_this_register_exit(void);

/* Programs refer to the public calls weakly, which takes nothing from an archive. So each member
 * that has some defines one of these, and the file calls bring them all in. */
extern const char prf_buffer_api, prf_internal_api, prf_libc_api, prf_name_api, prf_section_api,
    prf_hooks;

/* These have weak defaults, which the parts of abi/ that need them replace. */
extern const struct prf_fence prf_this_fences[2];
extern const struct prf_bounds prf_this_node_pool;

/* The compiler or the program may define these. Each default is an archive member of its own, so
 * that it is linked only when they do not. */
extern int __llvm_profile_runtime;
extern uint64_t __llvm_profile_raw_version;
extern char __llvm_profile_filename[];
extern const unsigned libprofile_llvm_major;
#pragma GCC visibility pop

/* Each object format's header has these:
 *   PRF_DECLARE_SECTION(name, section)  name_begin and name_end, for a section that may be absent
 *   PRF_IMAGE                           the module's first byte, or NULL
 * and, if a destructor's priority does not make it the last:
 *   PRF_AWAIT_DESTRUCTORS(first)        evaluates `first`, and runs those that are still to come */
#ifdef __APPLE__
#include "abi/macho.h"
#elif defined(_WIN32)
#include "abi/coff.h"
#elif defined(__wasm__)
#include "abi/wasm.h"
#else
#include "abi/elf.h"
#endif

/* COFF has its own of these. */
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

#ifndef PRF_AWAIT_DESTRUCTORS
#define PRF_AWAIT_DESTRUCTORS(first) ((void)0)
#endif

#endif
