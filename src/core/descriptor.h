/* What a module tells the runtime about itself. With the shared library the two were built at
 * different times, so a change here needs a new PRF_ABI. */
#ifndef PRF_CORE_DESCRIPTOR_H
#define PRF_CORE_DESCRIPTOR_H

#include "format/bytes.h"
#include "os/abi.h"

/* A program may supply a variable by replacing getenv. The module passes its own, because --wrap
 * does not reach the shared library. */
typedef char *prf_getenv(const char *name);

struct prf_bounds {
    uint8_t *begin, *end;
};

/* Marks in and after a section that live mode wants to map. All NULL without live mode. */
struct prf_fence {
    struct prf_bounds gap;     /* the padding that page-aligns the section */
    struct prf_bounds follows; /* padding in sections of ours that may come next */
};

#if __STDC_HOSTED__
enum { PRF_STATE_WORDS = 272 };
#else
enum { PRF_STATE_WORDS = 12 * sizeof(void *) };
#endif

struct prf_binary {
    /* Where a record keeps its sites. While zero, the value hooks leave everything to the runtime.
     */
    uint32_t heads_offset;
    struct prf_bounds records, counters, bitmap, names, nodes, vtables, vtable_names;
    const struct prf_fence *fences; /* for the counters and the bitmap */
    const struct prf_bounds *node_pool;
    const void *image;
    const uint64_t *version_word; /* zero unless the compiler gave one */
    const unsigned *llvm_major;   /* zero unless the user gave one */
    void *state;                  /* PRF_STATE_WORDS zeroed words, for the runtime's use */
};

#endif
