#include "core/blocks.h"

#include "core/atomic.h"
#include "core/host.h"

struct prf_span prf_blocks_add(struct prf_block **chain, size_t size)
{
    const struct prf_span memory = prf_allocate(sizeof(struct prf_block) + size);
    struct prf_block *const block = (void *)memory.data;
    if (!block)
        return memory;
    *block = (struct prf_block){PRF_LOAD(chain), memory.size};
    while (!PRF_SWAP_IF(chain, &block->next, block)) {
    }
    return prf_span_from(memory, sizeof *block);
}

bool prf_blocks_hold(const struct prf_block *chain, const void *address)
{
    while (chain && (uintptr_t)address - (uintptr_t)chain >= chain->size)
        chain = chain->next;
    return chain != NULL;
}

void prf_blocks_release(struct prf_block *chain)
{
    while (chain) {
        struct prf_span memory = {(uint8_t *)chain, chain->size};
        chain = chain->next;
        prf_release(&memory);
    }
}
