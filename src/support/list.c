/* Growing lists, scratch memory and chains of blocks. */
#include "support/host.h"

bool prf_list_add(struct prf_list *list, const void *data, size_t size)
{
    if (size > list->memory.size - list->size) {
        struct prf_span old = list->memory;
        const struct prf_span larger = prf_allocate(4 * (list->size + size));
        if (!larger.data)
            return false;
        prf_copy(larger.data, old.data, list->size);
        list->memory = larger;
        prf_release(&old);
    }
    if (size)
        prf_copy(list->memory.data + list->size, data, size);
    list->size += size;
    return true;
}

void *prf_scratch_take(struct prf_span *scratch, size_t size)
{
    if (prf_round_up(size, 16) > scratch->size)
        __builtin_trap();
    scratch->size -= prf_round_up(size, 16);
    prf_fill(scratch->data + scratch->size, 0, size);
    return scratch->data + scratch->size;
}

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
