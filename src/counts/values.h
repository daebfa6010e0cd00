/* The values seen at each site: call targets, copy sizes and vtables.
 *
 * The compiler gives a site one pointer. It leads to a list of nodes that only grows, so threads
 * and signal handlers need no lock. A site with several values gets an index in front of its
 * list: a collision-free hash table that is only a cache, so races on it do no harm. */
#ifndef PRF_COUNTS_VALUES_H
#define PRF_COUNTS_VALUES_H

#include "format/records.h"

struct prf_node {
    uint64_t value;
    prf_aligned_u64 count;
    struct prf_node *next;
    struct prf_node *older; /* all nodes of the module, so that a reset visits no empty site */
    uint32_t sequence;      /* see prf_node_sequence */
};

struct prf_index {
    uint32_t multiplier, shift;
    struct prf_node *list;
    struct prf_node *slots[]; /* never null */
};

/* Set in a site's pointer when it leads to an index rather than a node. */
enum { PRF_INDEX_TAG = 1 };

struct prf_arena {
    size_t used, size;
    prf_aligned_u64 memory[];
};

/* A callee id replaces the address of a call target in another module. No code lies that high. */
#define PRF_CALLEE_ID(number) ((uint64_t)UINTPTR_MAX - (number))

/* This much of a module's static pool is for indexes. Unlike allocated memory, dlclose frees it. */
#if __STDC_HOSTED__ && !defined(__wasm__)
enum { PRF_INDEX_POOL_SIZE = 64 * 1024 };
#else
enum { PRF_INDEX_POOL_SIZE = 0 };
#endif

struct prf_values {
    struct prf_span spare[2]; /* static memory for nodes, used before any is allocated */
    uint8_t *index_pool;      /* NULL if there is none */
    struct prf_block *arenas; /* those that were allocated */
    uint32_t spares_taken;
    uint32_t allocating;
    struct prf_arena *node_arena, *index_arena;
    struct prf_node *newest;
    uint32_t clock;      /* the last node's sequence number */
    uint32_t limit;      /* values per site; zero for the default */
    uint32_t callee_ids; /* how many callee ids have been given out */
    bool heads_allocated;
    bool atomic;
    bool lost; /* a value was dropped for lack of memory */
};

static inline uint32_t prf_index_slot(uint64_t value, uint32_t multiplier, uint32_t shift)
{
    return (uint32_t)value * multiplier >> shift;
}

/* A site's pointer, or zero. The record's `heads_field` points to the array of all its sites'. */
static inline uintptr_t prf_site_head(const uint8_t *heads_field, uint32_t site)
{
    const uintptr_t *const heads = PRF_LOAD((uintptr_t *const *)(const void *)heads_field);
    return __builtin_expect(heads != NULL, 1) ? PRF_LOAD(&heads[site]) : 0;
}

/* The node in the slot for `value`; it may hold another value. `head` has PRF_INDEX_TAG set. */
static inline struct prf_node *prf_indexed_node(uintptr_t head, uint64_t value)
{
    const struct prf_index *const index = (const struct prf_index *)(head - PRF_INDEX_TAG);
    return PRF_LOAD(&index->slots[prf_index_slot(value, index->multiplier, index->shift)]);
}

/* Counts `value` at a site of `record`. Sites are numbered across kinds. */
void prf_values_add(struct prf_values *values, const struct prf_format *format, uint8_t *record,
                    uint32_t site, uint64_t value, uint64_t count);

/* Counts `count` against the least-counted entry of a full site, whose count is `*least`. True if
 * the new value takes its place. A value seen more often than all others together survives. */
static inline bool prf_evicts(uint64_t *least, uint64_t count)
{
    const bool evicts = *least <= count;
    *least = evicts ? count : *least - count;
    return evicts;
}

static inline size_t prf_count_sites(const struct prf_format *format, const uint8_t *record)
{
    size_t sites = 0;
    for (size_t kind = 0; kind < format->record.value_kinds; kind++)
        sites += prf_load_u16(record + format->record.sites + 2 * kind);
    return sites;
}

/* A record's site pointers; NULL if it has none yet. */
static inline uintptr_t *prf_site_heads(const struct prf_format *format, const uint8_t *record)
{
    return PRF_LOAD((uintptr_t *const *)(const void *)(record + format->record.values));
}

/* The same, but they are made if need be. NULL if there is no memory. */
uintptr_t *prf_values_heads(struct prf_values *values, const struct prf_format *format,
                            uint8_t *record);

static inline struct prf_node *prf_first_node(const uintptr_t *heads, size_t site)
{
    const uintptr_t head = heads ? PRF_LOAD(&heads[site]) : 0;
    return head & PRF_INDEX_TAG ? ((struct prf_index *)(head - PRF_INDEX_TAG))->list
                                : (struct prf_node *)head;
}

static inline bool prf_are_untouched(const uintptr_t *heads, size_t sites)
{
    for (size_t site = 0; heads && site < sites; site++)
        if (PRF_LOAD(&heads[site]))
            return false;
    return true;
}

/* The current sequence number, which is also an upper bound on the number of nodes. */
static inline uint32_t prf_values_now(const struct prf_values *values)
{
    return PRF_LOAD(&values->clock);
}

/* The node's place in the order of creation. A walk that stops at a given number always meets the
 * same nodes, so a profile keeps its measured size while other threads add values. */
uint32_t prf_node_sequence(struct prf_values *values, struct prf_node *node);

/* NOLINTBEGIN(bugprone-macro-parentheses): `node` is declared here. */
#define PRF_FOR_EACH_NODE(node, values, heads, site, sequence)                                     \
    for (struct prf_node *node = prf_first_node(heads, site);                                      \
         node && prf_node_sequence(values, node) <= (sequence); node = PRF_LOAD(&node->next))
/* NOLINTEND(bugprone-macro-parentheses) */

void prf_values_clear(struct prf_values *values);

/* The sum of all counts, for noticing a change. */
uint64_t prf_values_total(const struct prf_values *values);

#endif
