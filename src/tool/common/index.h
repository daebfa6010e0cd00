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

/* NOWHERE for a key that is not there. */
size_t index_find(const struct index *index, uint64_t key);

void index_free(struct index *index);

#endif
