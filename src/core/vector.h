/* The loops that run over whole sections. Nothing needs to be aligned. */
#ifndef PRF_CORE_VECTOR_H
#define PRF_CORE_VECTOR_H

#include "format/bytes.h"

/* How two runs' counts become one. */
enum prf_merge_rule {
    PRF_ADD_WORDS, /* counters */
    PRF_AND_BYTES, /* byte counters, which start as 0xFF and are cleared when reached */
    PRF_OR_BYTES   /* bitmaps */
};

/* The byte that means "did not run". */
static inline uint8_t prf_blank(enum prf_merge_rule rule)
{
    return rule == PRF_AND_BYTES ? 0xFF : 0;
}

/* On small processors the builtins for these two call a library that firmware lacks. */
static inline size_t prf_count_bits(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    bits = (bits + (bits >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F);
    return (size_t)(bits * UINT64_C(0x0101010101010101) >> 56);
}

static inline size_t prf_lowest_bit(uint64_t bits)
{
    return sizeof(void *) == sizeof bits ? (size_t)__builtin_ctzll(bits)
                                         : prf_count_bits((bits & -bits) - 1);
}

/* The loops reach their full speed on a range of this size. */
enum { PRF_LONG_RANGE = 64 * 1024, PRF_LINE_SIZE = 64 };

bool prf_is_filled(const uint8_t *data, size_t size, uint8_t byte);
void prf_combine(uint8_t *into, const uint8_t *from, size_t size, enum prf_merge_rule rule);

/* Of whole words. */
uint64_t prf_sum(const uint8_t *data, size_t size);

/* A bit for each of up to 64 lines in which `a` differs from `b`, or with NULL from zeros. */
uint64_t prf_differing_lines(const uint8_t *a, const uint8_t *b, size_t size);

/* These three pair the `lines` of `spread` with those of `packed`, which has no others. */
void prf_pack_lines(uint8_t *packed, const uint8_t *spread, uint64_t lines);
void prf_add_lines(uint8_t *spread, const uint8_t *packed, uint64_t lines);
bool prf_same_lines(const uint8_t *spread, const uint8_t *packed, uint64_t lines);

/* Compares the bits set in `mask`, which repeats. Its size is a multiple of 64. */
bool prf_equal_under(const uint8_t *a, const uint8_t *b, size_t size, struct prf_span mask);

/* The same without the vector unit. They finish what the vector loops leave over. */
bool prf_is_filled_portable(const uint8_t *data, size_t size, uint8_t byte);
void prf_combine_portable(uint8_t *into, const uint8_t *from, size_t size,
                          enum prf_merge_rule rule);
bool prf_equal_under_portable(const uint8_t *a, const uint8_t *b, size_t size,
                              struct prf_span mask);

#endif
