#include "tool/common/index.h"

#include "tool/common/support.h"

#include <stdlib.h>
#include <string.h>

struct index_slot {
    uint64_t key;
    size_t number; /* the place plus one; zero in a free slot */
};

static struct index_slot *slot_for(const struct index *index, uint64_t key)
{
    const size_t mask = index->capacity - 1;
    size_t at = (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 32) & mask;
    while (index->slots[at].number && index->slots[at].key != key)
        at = (at + 1) & mask;
    return &index->slots[at];
}

static void widen(struct index *index)
{
    const struct index old = *index;
    index->capacity = prf_max(64, 4 * old.capacity);
    index->slots = allocate(index->capacity, sizeof *index->slots);
    for (size_t at = 0; at < old.capacity; at++)
        if (old.slots[at].number)
            *slot_for(index, old.slots[at].key) = old.slots[at];
    free(old.slots);
}

void index_add(struct index *index, uint64_t key, size_t place)
{
    if (2 * index->count >= index->capacity)
        widen(index);
    struct index_slot *const slot = slot_for(index, key);
    if (slot->number)
        return;
    *slot = (struct index_slot){key, place + 1};
    index->count++;
}

bool index_add_new(struct index *index, uint64_t key, size_t place)
{
    const size_t before = index->count;
    index_add(index, key, place);
    return index->count != before;
}

size_t index_find(const struct index *index, uint64_t key)
{
    return index->count ? slot_for(index, key)->number - 1 : NOWHERE;
}

void index_free(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}

uint64_t hash_bytes(uint64_t hash, struct prf_span bytes)
{
    uint64_t last = 0;
    hash = hash_word(hash, bytes.size);
    for (; bytes.size > sizeof last; bytes = prf_span_from(bytes, sizeof last))
        hash = hash_word(hash, prf_load_u64(bytes.data));
    prf_copy(&last, bytes.data, bytes.size);
    return hash_word(hash, last);
}

uint64_t hash_string(const char *string)
{
    return hash_bytes(0, (struct prf_span){(uint8_t *)string, strlen(string)});
}
