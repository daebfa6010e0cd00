/* A hash table from 64-bit keys to places in some array. All zeros is an empty one. */
#ifndef PRF_TOOL_COMMON_INDEX_H
#define PRF_TOOL_COMMON_INDEX_H

#include "support/support.h"

#define NOWHERE SIZE_MAX

struct index {
    struct index_slot *slots;
    size_t capacity, count;
};

/* A key that is there already keeps its place. */
void index_add(struct index *index, uint64_t key, size_t place);

/* The same, and true if the key is new. */
bool index_add_new(struct index *index, uint64_t key, size_t place);

/* NOWHERE for a key that is not there. */
size_t index_find(const struct index *index, uint64_t key);

void index_free(struct index *index);

/* Keys for things that are larger than one. Their 64 bits are trusted to tell things apart. */

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ hash >> 29) * UINT64_C(0x9E3779B97F4A7C15) + word + 1;
    return (hash ^ hash >> 32) * UINT64_C(0xD6E8FEB86659FD93);
}

uint64_t hash_bytes(uint64_t hash, struct prf_span bytes);
uint64_t hash_string(const char *string);

#endif
