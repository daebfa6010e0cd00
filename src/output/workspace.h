/* Buffers too large for the stack. All modules share them, so nothing in them outlasts the hold
 * on the process's lock. */
#ifndef PRF_OUTPUT_WORKSPACE_H
#define PRF_OUTPUT_WORKSPACE_H

#include "output/name.h"

struct prf_workspace {
    /* A small profile takes only the end of the scratch, and so shares a page with the path. */
    _Alignas(8) uint8_t scratch[68 * 1024];
    struct prf_path path, sibling, spare_path;
};

extern struct prf_workspace prf_workspace;

static inline struct prf_span prf_scratch(void)
{
    return (struct prf_span){prf_workspace.scratch, sizeof prf_workspace.scratch};
}

#endif
