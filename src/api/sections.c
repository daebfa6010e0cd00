/* Describes this module's profile sections to the runtime. */
#include "api/api.h"

PRF_DECLARE_SECTION(records, "__llvm_prf_data");
PRF_DECLARE_SECTION(counters, "__llvm_prf_cnts");
PRF_DECLARE_SECTION(bitmap, "__llvm_prf_bits");
PRF_DECLARE_SECTION(names, "__llvm_prf_names");
PRF_DECLARE_SECTION(nodes, "__llvm_prf_vnds");
PRF_DECLARE_SECTION(vtables, "__llvm_prf_vtab");
PRF_DECLARE_SECTION(vtable_names, "__llvm_prf_vns");

__attribute__((weak)) const struct prf_page_markers prf_this_page_markers[2];
__attribute__((weak)) const struct prf_bounds prf_this_node_pool;

#ifdef _WIN32
/* In COFF, GNU ld sees a weak definition only from its own object, and only if no other uses it. */
__attribute__((weak)) uint64_t __llvm_profile_raw_version = 0;
__attribute__((weak)) const unsigned libprofile_llvm_major = 0;
#endif

PRF_IN_DATA static uint64_t state[PRF_STATE_WORDS];

struct prf_binary prf_this_binary = {
    .records = {records_begin, records_end},
    .counters = {counters_begin, counters_end},
    .bitmap = {bitmap_begin, bitmap_end},
    .names = {names_begin, names_end},
    .nodes = {nodes_begin, nodes_end},
    .vtables = {vtables_begin, vtables_end},
    .vtable_names = {vtable_names_begin, vtable_names_end},
    .page_markers = prf_this_page_markers,
    .node_pool = &prf_this_node_pool,
    .image = PRF_IMAGE,
    .version_word = &__llvm_profile_raw_version,
    .llvm_major = &libprofile_llvm_major,
    .state = state,
};

#if defined(__ELF__) && __STDC_HOSTED__
/* Runs last, and releases the memory of a module that wrote no file. */
PRF_DESTRUCTOR(0, unload)
{
    prf_unload_library(&prf_this_binary);
}
#endif
