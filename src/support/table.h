/* A hash table of fixed size, from numbers other than zero to numbers. */
#ifndef PRF_SUPPORT_TABLE_H
#define PRF_SUPPORT_TABLE_H

#include "support/host.h"

struct prf_table_entry {
    uint64_t key, value;
};

/* Memory for a table of up to `count` keys. Its data is NULL if there is none. */
static inline struct prf_span prf_table_new(size_t count)
{
    size_t slots = 4;
    while (slots < count + count / 2 + 1)
        slots *= 2;
    return prf_allocate(slots * sizeof(struct prf_table_entry));
}

/* The entry for `key`, or the empty one where it belongs. */
static inline struct prf_table_entry *prf_table_at(struct prf_span table, uint64_t key)
{
    struct prf_table_entry *const entries = (struct prf_table_entry *)(void *)table.data;
    const size_t mask = table.size / sizeof *entries - 1;
    size_t slot = (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 32) & mask;
    while (entries[slot].key && entries[slot].key != key)
        slot = (slot + 1) & mask;
    return &entries[slot];
}

#endif
