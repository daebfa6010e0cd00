/* The function names of a binary or a profile, by their hashes. */
#ifndef PRF_TOOL_COMMON_NAMES_H
#define PRF_TOOL_COMMON_NAMES_H

#include "tool/common/index.h"
#include "tool/common/support.h"

/* All zeros is an empty set. */
struct names {
    struct buffer text; /* each name, and a zero byte */
    struct index start_of;
};

/* Adds what a names section holds. False if it is damaged. */
bool names_add(struct names *names, struct prf_span section);

/* NULL if no name has this hash. */
const char *names_find(const struct names *names, uint64_t hash);

/* Equal for sections with the same contents, however they are padded. Zero if there are none. */
uint64_t names_digest(struct prf_span section);

/* Adds the `size` bytes that a zlib stream holds to `plain`. False if it is damaged. */
bool unpack(struct prf_span packed, size_t size, struct buffer *plain);

void names_free(struct names *names);

#endif
