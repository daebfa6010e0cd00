#include "core/vector.h"

bool prf_is_filled_portable(const uint8_t *data, size_t size, uint8_t byte)
{
    const uint64_t word = byte * UINT64_C(0x0101010101010101);
    size_t at = 0;
    while (size - at >= 8 && prf_load_u64(data + at) == word)
        at += 8;
    while (at < size && data[at] == byte)
        at++;
    return at == size;
}

void prf_combine_portable(uint8_t *into, const uint8_t *from, size_t size, enum prf_merge_rule rule)
{
    if (rule == PRF_ADD_WORDS) {
        for (size_t at = 0; size - at >= 8; at += 8)
            prf_store_u64(into + at, prf_load_u64(into + at) + prf_load_u64(from + at));
        return;
    }
    for (size_t at = 0; at < size; at++)
        into[at] = rule == PRF_AND_BYTES ? into[at] & from[at] : into[at] | from[at];
}

bool prf_equal_under_portable(const uint8_t *a, const uint8_t *b, size_t size, struct prf_span mask)
{
    for (size_t at = 0, phase = 0; at < size; at++) {
        if ((a[at] ^ b[at]) & mask.data[phase])
            return false;
        if (++phase == mask.size)
            phase = 0;
    }
    return true;
}

#if defined(__SSE2__) || defined(__ARM_NEON) || defined(__VX__) || defined(__VSX__)
enum { HAVE_VECTORS = true };
#else
enum { HAVE_VECTORS = false };
#endif

typedef uint64_t vector __attribute__((vector_size(16), aligned(1), may_alias));
enum { LINE = 4 * sizeof(vector) };

static bool is_zero(vector bits)
{
    return !(bits[0] | bits[1]);
}

bool prf_is_filled(const uint8_t *data, size_t size, uint8_t byte)
{
    const uint64_t word = byte * UINT64_C(0x0101010101010101);
    const vector filled = {word, word};
    for (; HAVE_VECTORS && size >= LINE; data += LINE, size -= LINE) {
        const vector *const line = (const vector *)data;
        if (!is_zero((line[0] ^ filled) | (line[1] ^ filled) | (line[2] ^ filled) |
                     (line[3] ^ filled)))
            return false;
    }
    return prf_is_filled_portable(data, size, byte);
}

static inline void combine_vectors(vector *into, const vector *from, size_t count,
                                   enum prf_merge_rule rule)
{
    for (size_t i = 0; i < count; i++) {
        if (rule == PRF_ADD_WORDS)
            into[i] += from[i];
        else if (rule == PRF_AND_BYTES)
            into[i] &= from[i];
        else
            into[i] |= from[i];
    }
}

void prf_combine(uint8_t *into, const uint8_t *from, size_t size, enum prf_merge_rule rule)
{
    if (HAVE_VECTORS && size >= sizeof(vector)) {
        const size_t count = size / sizeof(vector);
        /* The commonest rule gets a loop of its own, with no test inside. */
        if (rule == PRF_ADD_WORDS)
            combine_vectors((vector *)into, (const vector *)from, count, PRF_ADD_WORDS);
        else
            combine_vectors((vector *)into, (const vector *)from, count, rule);
        into += count * sizeof(vector);
        from += count * sizeof(vector);
        size %= sizeof(vector);
    }
    prf_combine_portable(into, from, size, rule);
}

bool prf_equal_under(const uint8_t *a, const uint8_t *b, size_t size, struct prf_span mask)
{
    const vector *const masks = (const vector *)mask.data;
    for (; HAVE_VECTORS && size >= mask.size; a += mask.size, b += mask.size, size -= mask.size) {
        vector difference = {0, 0};
#pragma GCC unroll 4
        for (size_t i = 0; i < mask.size / sizeof(vector); i++)
            difference |= (((const vector *)a)[i] ^ ((const vector *)b)[i]) & masks[i];
        if (!is_zero(difference))
            return false;
    }
    return prf_equal_under_portable(a, b, size, mask);
}
