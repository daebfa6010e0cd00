/* Counts values at their sites without locks: allocates nodes, links them and indexes them. */
#include "counts/values.h"

enum {
    DEFAULT_LIMIT = 24,
    ARENA_SIZE = 256 * 1024 - sizeof(struct prf_block),
    /* The program's own mmap may be instrumented and bring us back here. */
    MAX_NESTED_ALLOCATIONS = 64,
    MULTIPLIERS_TO_TRY = 64
};

static struct prf_span next_spare(struct prf_values *values)
{
    while (PRF_LOAD(&values->spares_taken) < PRF_LENGTH(values->spare)) {
        const uint32_t taken = PRF_ADD(&values->spares_taken, 1) - 1;
        if (taken >= PRF_LENGTH(values->spare))
            break;
        const struct prf_span spare = values->spare[taken];
        if (spare.size > 8 + sizeof(struct prf_arena))
            return prf_span_from(spare, -(uintptr_t)spare.data % 8);
    }
    return (struct prf_span){0};
}

static void *allocate(struct prf_values *values, struct prf_arena **current, size_t size)
{
    size = prf_round_up(size, 8);
    for (struct prf_arena *arena = PRF_LOAD(current);;) {
        if (arena && PRF_LOAD(&arena->used) + size <= arena->size) {
            const size_t used = PRF_ADD(&arena->used, size);
            if (used <= arena->size)
                return (uint8_t *)arena->memory + used - size;
        }
        /* Counting works without indexes, so the spare memory is kept for nodes. */
        struct prf_span memory = {arena ? NULL : values->index_pool, PRF_INDEX_POOL_SIZE};
        if (current == &values->node_arena)
            memory = next_spare(values);
        if (!memory.data) {
            if (PRF_ADD(&values->allocating, 1) <= MAX_NESTED_ALLOCATIONS)
                memory = prf_blocks_add(&values->arenas, prf_max(ARENA_SIZE, sizeof *arena + size));
            PRF_ADD(&values->allocating, UINT32_MAX);
        }
        if (!memory.data)
            return NULL;
        arena = (struct prf_arena *)(void *)memory.data;
        arena->size = memory.size - sizeof *arena;
        PRF_STORE(current, arena);
    }
}

/* Without -vp-static-alloc the compiler leaves the site pointers for us to allocate. */
uintptr_t *prf_values_heads(struct prf_values *values, const struct prf_format *format,
                            uint8_t *record)
{
    uintptr_t *heads = prf_site_heads(format, record);
    if (heads)
        return heads;
    uintptr_t **const field = (uintptr_t **)(void *)(record + format->record.values);
    uintptr_t *const fresh =
        allocate(values, &values->node_arena, prf_count_sites(format, record) * sizeof *fresh);
    values->heads_allocated = true;
    return PRF_SWAP_IF(field, &heads, fresh) ? fresh : heads;
}

/* A node gets its sequence number after it is linked, from the first thread to see it. So a walk
 * that misses the node began at a lower number, and a second walk will leave it out too. */
uint32_t prf_node_sequence(struct prf_values *values, struct prf_node *node)
{
    uint32_t sequence = PRF_LOAD(&node->sequence);
    if (sequence)
        return sequence;
    const uint32_t now = PRF_ADD(&values->clock, 1);
    return PRF_SWAP_IF(&node->sequence, &sequence, now) ? now : sequence;
}

/* Points the slots at their nodes. False if two nodes want one slot. */
static bool fill_slots(struct prf_index *index, uint32_t multiplier)
{
    bool perfect = true;
    index->multiplier = multiplier;
    for (struct prf_node *node = index->list; node; node = PRF_LOAD(&node->next)) {
        const uint32_t slot = prf_index_slot(node->value, multiplier, index->shift);
        const struct prf_node *const rival = PRF_LOAD(&index->slots[slot]);
        if (rival != node && prf_index_slot(rival->value, multiplier, index->shift) == slot)
            perfect = false;
        else
            PRF_STORE(&index->slots[slot], node);
    }
    return perfect;
}

static struct prf_index *index_of(uintptr_t head)
{
    return head & PRF_INDEX_TAG ? (struct prf_index *)(head - PRF_INDEX_TAG) : NULL;
}

static void reindex(struct prf_values *values, uintptr_t *site, size_t length)
{
    /* Large enough that at least one multiplier in ten or so gives no collision. */
    const uint32_t bits = length <= 4 ? 3 : length <= 10 ? 5 : length <= 24 ? 7 : 9;
    struct prf_index *index = index_of(PRF_LOAD(site));
    if (!index || 32 - index->shift < bits) {
        index = allocate(values, &values->index_arena, sizeof *index + (sizeof(void *) << bits));
        if (!index)
            return;
        *index = (struct prf_index){0x9E3779B1, 32 - bits, prf_first_node(site, 0)};
        for (size_t slot = 0; slot < (size_t)1 << bits; slot++)
            index->slots[slot] = index->list;
    }
    /* With no collision, the hook's branch is always predicted. A long list will have some. */
    uint32_t multiplier = index->multiplier;
    for (int tries = length <= 48 ? MULTIPLIERS_TO_TRY : 1;
         tries-- && !fill_slots(index, multiplier);)
        multiplier = (multiplier * 0x2C9277B5 + 0x6D2B79F6) | 1;
    PRF_STORE(site, (uintptr_t)index + PRF_INDEX_TAG);
}

static void cache(const uintptr_t *site, struct prf_node *node)
{
    struct prf_index *const index = index_of(PRF_LOAD(site));
    if (index)
        PRF_STORE(&index->slots[prf_index_slot(node->value, index->multiplier, index->shift)],
                  node);
}

static void add_to_node(const struct prf_values *values, struct prf_node *node, uint64_t count)
{
    if (values->atomic)
        prf_add_atomically(&node->count, count);
    else
        node->count += count;
}

/* Links `fresh` after `last`, or first. Returns it, or the node of a thread that was quicker. */
static struct prf_node *link_node(uintptr_t *site, struct prf_node *last, struct prf_node *fresh)
{
    uintptr_t no_head = 0;
    struct prf_node *theirs = NULL;
    if (last)
        return PRF_SWAP_IF(&last->next, &theirs, fresh) ? fresh : theirs;
    return PRF_SWAP_IF(site, &no_head, (uintptr_t)fresh) ? fresh : prf_first_node(site, 0);
}

static void add_to_all_nodes(struct prf_values *values, struct prf_node *node)
{
    prf_node_sequence(values, node);
    node->older = PRF_LOAD(&values->newest);
    while (!PRF_SWAP_IF(&values->newest, &node->older, node)) {
    }
}

static size_t site_limit(const struct prf_values *values)
{
    if (values->limit)
        return values->limit;
    return values->heads_allocated ? PRF_MAX_SITE_VALUES : DEFAULT_LIMIT;
}

static bool add_to_site(struct prf_values *values, uintptr_t *site, uint64_t value, uint64_t count)
{
    struct prf_node *node = prf_first_node(site, 0), *last = NULL, *least = NULL, *fresh = NULL;
    for (size_t length = 0, callee_ids = 0;; length++) {
        if (!node && least &&
            (length - callee_ids >= site_limit(values) || length >= PRF_MAX_SITE_VALUES)) {
            if (prf_evicts(&least->count, count)) {
                least->value = value;
                cache(site, least);
            }
            return true;
        }
        if (!node) {
            if (!fresh && !(fresh = allocate(values, &values->node_arena, sizeof *fresh)))
                return false;
            fresh->value = value;
            fresh->count = count;
            node = link_node(site, last, fresh);
            if (node == fresh) {
                add_to_all_nodes(values, fresh);
                if (length)
                    reindex(values, site, length + 1);
                return true;
            }
        }
        if (node->value == value) {
            add_to_node(values, node, count);
            cache(site, node);
            return true;
        }
        /* Callee ids stand for targets in unloaded modules, and do not count against the limit. */
        const bool is_callee_id = PRF_CALLEE_ID(0) - node->value < values->callee_ids;
        callee_ids += is_callee_id;
        if ((!is_callee_id || callee_ids > PRF_MAX_SITE_VALUES / 2) &&
            (!least || node->count < least->count))
            least = node;
        last = node;
        node = PRF_LOAD(&node->next);
    }
}

void prf_values_add(struct prf_values *values, const struct prf_format *format, uint8_t *record,
                    uint32_t site, uint64_t value, uint64_t count)
{
    if (!count)
        return;
    const uintptr_t head = prf_site_head(record + format->record.values, site);
    struct prf_node *const node =
        head & PRF_INDEX_TAG ? prf_indexed_node(head, value) : (struct prf_node *)head;
    if (node && node->value == value) {
        add_to_node(values, node, count);
        return;
    }
    uintptr_t *const heads = prf_values_heads(values, format, record);
    if (!heads || !add_to_site(values, &heads[site], value, count))
        values->lost = true;
}

void prf_values_clear(struct prf_values *values)
{
    for (struct prf_node *node = PRF_LOAD(&values->newest); node; node = node->older)
        node->count = 0;
}

uint64_t prf_values_total(const struct prf_values *values)
{
    uint64_t total = 0;
    for (const struct prf_node *node = PRF_LOAD(&values->newest); node; node = node->older)
        total += node->count;
    return total;
}
