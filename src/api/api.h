/* The module that this copy of abi/ is linked into. Every symbol here is hidden, so that each
 * executable and shared object has its own. */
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
/* Being linked with us is then no sign that the module is meant to have a profile. */
extern bool prf_this_may_be_uninstrumented;
int prf_this_register_exit(void);

/* Programs refer to the public calls weakly, which takes nothing from an archive. So each member
 * that has some defines one of these, and the file calls bring them all in. */
extern const char prf_buffer_api, prf_internal_api, prf_libc_api, prf_name_api, prf_section_api,
    prf_hooks;

/* These have weak defaults, which the parts of abi/ that need them replace. */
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
