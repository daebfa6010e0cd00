/* What the files of api/ share. Each executable and shared library links its own copy of them, so
 * every symbol here is hidden. */
#ifndef PRF_API_H
#define PRF_API_H

#include "api/object/object.h"
#include "profile/module.h"

#include <libprofile/instr_prof.h>
#include <libprofile/libprofile.h>

#pragma GCC visibility push(hidden)
extern struct prf_binary prf_this_binary;
extern const struct prf_module_info prf_this_module_info;
extern void *prf_this_anchor;
/* Set if the module links us for gcov or by default. It then writes only if it is instrumented. */
extern bool prf_this_may_be_uninstrumented;
int prf_this_register_exit(void);

/* A weak reference to a public call takes no member from an archive. So each member with such calls
 * defines one of these, and file_api.c refers to them all. */
extern const char prf_buffer_api, prf_internal_api, prf_libc_api, prf_name_api, prf_section_api,
    prf_hooks;

/* sections.c has weak defaults for these, which elf_client.c and hooks.c replace. */
extern const struct prf_page_markers prf_this_page_markers[2];
extern const struct prf_bounds prf_this_node_pool;

/* The compiler or the program may define these. Each default is an archive member of its own, so
 * that it is linked only when they do not. */
extern int __llvm_profile_runtime;
extern uint64_t __llvm_profile_raw_version;
extern char __llvm_profile_filename[];
extern const unsigned libprofile_llvm_major;
#pragma GCC visibility pop

#endif
