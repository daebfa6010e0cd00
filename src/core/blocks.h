/* Memory that lasts until its module is unloaded. Any thread or signal handler may add to a chain.
 */
#ifndef PRF_CORE_BLOCKS_H
#define PRF_CORE_BLOCKS_H

#include "format/bytes.h"

struct prf_block {
    struct prf_block *next;
    size_t size; /* with this header */
};

/* As prf_allocate. */
struct prf_span prf_blocks_add(struct prf_block **chain, size_t size);

bool prf_blocks_hold(const struct prf_block *chain, const void *address);
void prf_blocks_release(struct prf_block *chain);

#endif
