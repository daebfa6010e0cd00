/* The functions that instrumented code calls. */
#include "api/api.h"

#ifndef PRF_NODE_POOL_SIZE
#define PRF_NODE_POOL_SIZE (16 * 1024)
#endif

const char prf_hooks = 0; /* start-up refers to this, so that the linker takes the file */

static _Alignas(8) uint8_t node_pool[(PRF_NODE_POOL_SIZE + 7) / 8 * 8 + PRF_INDEX_POOL_SIZE];
const struct prf_bounds prf_this_node_pool = {node_pool, node_pool + sizeof node_pool};

void __llvm_profile_instrument_memop(uint64_t size, void *record, uint32_t site);
void __llvm_profile_instrument_range(uint64_t size, void *record, uint32_t site, int64_t first,
                                     int64_t last, int64_t large);
void __llvm_profile_set_timestamp(uint64_t *timestamp);

PRF_INLINE void count(uint64_t value, void *record, uint32_t site)
{
    const uint32_t heads_offset = prf_this_binary.heads_offset;
    if (__builtin_expect(heads_offset && record, 1)) {
        const uintptr_t head = prf_site_head((const uint8_t *)record + heads_offset, site);
        if (__builtin_expect((head & PRF_INDEX_TAG) != 0, 0)) {
            struct prf_node *const node = prf_indexed_node(head, value);
            if (__builtin_expect(node->value == value, 1)) {
                node->count++;
                /* Keeps this apart from the branch below: merged, they cost a jump. */
                __asm__ volatile("");
                return;
            }
        } else if (__builtin_expect(head && ((struct prf_node *)head)->value == value, 1)) {
            ((struct prf_node *)head)->count++;
            return;
        }
    }
    prf_count_value(value, record, site, 1, &prf_this_binary);
}

/* Each fast path starts a cache line, so that its speed does not depend on the link. */
__attribute__((aligned(64))) void __llvm_profile_instrument_target(uint64_t value, void *record,
                                                                   uint32_t site)
{
    count(value, record, site);
}

void __llvm_profile_instrument_target_value(uint64_t value, void *record, uint32_t site,
                                            uint64_t count)
{
    prf_count_value(value, record, site, count, &prf_this_binary);
}

/* Sizes up to 8 and powers of two up to 512 are counted as they are. Any other is counted as one
 * more than the power of two below it, 513 at most. */
static inline uint64_t bucket_of(uint64_t size)
{
    enum { LARGEST_POWER = 512 };
    if (size <= 8)
        return size;
    if (size > LARGEST_POWER)
        return LARGEST_POWER + 1;
    const uint32_t power = UINT32_C(1) << (31 ^ __builtin_clz((uint32_t)size));
    return power + (size != power);
}

__attribute__((aligned(64))) void __llvm_profile_instrument_memop(uint64_t size, void *record,
                                                                  uint32_t site)
{
    count(bucket_of(size), record, site);
}

/* Clang 11's hook for copy sizes. */
void __llvm_profile_instrument_range(uint64_t size, void *record, uint32_t site, int64_t first,
                                     int64_t last, int64_t large)
{
    int64_t bucket = (int64_t)size;
    if (large != INT64_MIN && bucket >= large)
        bucket = large;
    else if (bucket < first || bucket > last)
        bucket = last + 1;
    __llvm_profile_instrument_target((uint64_t)bucket, record, site);
}

void __llvm_profile_set_timestamp(uint64_t *timestamp)
{
    prf_stamp(&prf_this_binary, timestamp);
}

void lprofSetMaxValsPerSite(uint32_t limit)
{
    prf_set_value_limit(&prf_this_binary, limit);
}
