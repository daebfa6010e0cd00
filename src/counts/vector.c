/* The loops that scan, add and compare whole sections, a cache line at a time. */
#include "counts/counts.h"

#if defined(__SSE2__) || defined(__ARM_NEON) || defined(__VX__) || defined(__VSX__)
enum { HAVE_VECTORS = true };
#else
enum { HAVE_VECTORS = false };
#endif

typedef uint64_t vector __attribute__((vector_size(16), aligned(1), may_alias));
enum { LINE = PRF_LINE_SIZE, VECTORS_PER_LINE = LINE / sizeof(vector) };

/* A core fetches memory a third faster along several streams than along one. So a long range is cut
 * into lanes, which advance together. Lanes less than a page or two apart would be slower. */
enum { LANES = 4 };

static size_t lane_size(size_t size, size_t lanes, size_t unit)
{
    return size >= PRF_LONG_RANGE ? size / lanes / unit * unit : 0;
}

static bool is_zero(vector bits)
{
    return !(bits[0] | bits[1]);
}

/* How much of `size` the vector loops take. Plain loops do the rest. */
static size_t whole_lines(size_t size)
{
    return HAVE_VECTORS ? size / LINE * LINE : 0;
}

bool prf_is_filled(const uint8_t *data, size_t size, uint8_t byte)
{
    const uint64_t word = byte * UINT64_C(0x0101010101010101);
    size_t at = 0;
    for (; at < whole_lines(size); at += LINE) {
        const vector *const line = (const vector *)(data + at);
        if (!is_zero((line[0] ^ word) | (line[1] ^ word) | (line[2] ^ word) | (line[3] ^ word)))
            return false;
    }
    while (size - at >= 8 && prf_load_u64(data + at) == word)
        at += 8;
    while (at < size && data[at] == byte)
        at++;
    return at == size;
}

PRF_INLINE vector line_difference(const uint8_t *a, const uint8_t *b, size_t at)
{
    const vector *const x = (const vector *)(a + at);
    if (!b)
        return x[0] | x[1] | x[2] | x[3];
    const vector *const y = (const vector *)(b + at);
    return (x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]) | (x[3] ^ y[3]);
}

/* The loop has no branch on the data to mispredict, so the processor fetches ahead. Each step
 * shifts the bits for two lines into `pairs` from the top. */
PRF_INLINE uint64_t differing_lines(const uint8_t *a, const uint8_t *b, size_t size)
{
    const size_t paired = HAVE_VECTORS ? size / (2 * LINE) * 2 : 0;
    vector pairs = {0, 0};
#pragma GCC unroll 2
    for (size_t line = 0; line < paired; line += 2) {
        const vector even = line_difference(a, b, line * LINE);
        const vector odd = line_difference(a, b, line * LINE + LINE);
        const vector both = (vector){even[0], odd[0]} | (vector){even[1], odd[1]};
        pairs = pairs >> 2 | ((both | -both) & UINT64_C(1) << 63);
    }
    uint64_t lines = paired ? (pairs[0] >> 1 | pairs[1]) >> (64 - paired) : 0;
    for (size_t line = paired; line < size / LINE; line++)
        lines |= (uint64_t)!is_zero(line_difference(a, b, line * LINE)) << line;
    for (size_t at = size - size % LINE; at < size; at++)
        lines |= (uint64_t)(a[at] != (b ? b[at] : 0)) << at / LINE;
    return lines;
}

uint64_t prf_differing_lines(const uint8_t *a, const uint8_t *b, size_t size)
{
    return b ? differing_lines(a, b, size) : differing_lines(a, NULL, size);
}

/* Scattered lines are each a cache miss. In loops this short, many of those overlap. */
void prf_pack_lines(uint8_t *packed, const uint8_t *spread, uint64_t lines)
{
    for (; lines; lines &= lines - 1, packed += LINE)
        __builtin_memcpy(packed, spread + prf_lowest_bit(lines) * LINE, LINE);
}

bool prf_same_lines(const uint8_t *spread, const uint8_t *packed, uint64_t lines)
{
    vector difference = {0, 0};
    for (; lines; lines &= lines - 1, packed += LINE)
        difference |= line_difference(spread + prf_lowest_bit(lines) * LINE, packed, 0);
    return is_zero(difference);
}

uint64_t prf_sum(const uint8_t *data, size_t size)
{
    enum { AHEAD = 2048 };
    vector sum = {0, 0};
    size_t at = 0;
#pragma GCC unroll 2
    for (; size - at >= LINE; at += LINE) {
        const vector *const line = (const vector *)(data + at);
        __builtin_prefetch((const void *)((uintptr_t)line + AHEAD));
        sum += (line[0] + line[1]) + (line[2] + line[3]);
    }
    for (; at < size; at += sizeof(uint64_t))
        sum[0] += prf_load_u64(data + at);
    return sum[0] + sum[1];
}

PRF_INLINE void combine_lanes(uint8_t *into, const uint8_t *from, size_t lanes, size_t size,
                              enum prf_merge_rule rule)
{
    for (size_t at = 0; at < size; at += LINE) {
        for (size_t lane = 0; lane < lanes; lane++) {
            vector *const sum = (vector *)(into + lane * size + at);
            const vector *const line = (const vector *)(from + lane * size + at);
#pragma GCC unroll 4
            for (size_t i = 0; i < VECTORS_PER_LINE; i++)
                sum[i] = rule == PRF_ADD_WORDS   ? sum[i] + line[i]
                         : rule == PRF_AND_BYTES ? sum[i] & line[i]
                                                 : sum[i] | line[i];
        }
    }
}

void prf_add_lines(uint8_t *spread, const uint8_t *packed, uint64_t lines)
{
    for (; lines; lines &= lines - 1, packed += LINE)
        combine_lanes(spread + prf_lowest_bit(lines) * LINE, packed, 1, LINE, PRF_ADD_WORDS);
}

void prf_combine(uint8_t *into, const uint8_t *from, size_t size, enum prf_merge_rule rule)
{
    const size_t lined = whole_lines(size);
    if (rule != PRF_ADD_WORDS) {
        combine_lanes(into, from, 1, lined, rule);
        for (size_t at = lined; at < size; at++)
            into[at] = rule == PRF_AND_BYTES ? into[at] & from[at] : into[at] | from[at];
        return;
    }
    const size_t lane = lane_size(lined, LANES, LINE), laned = LANES * lane;
    combine_lanes(into, from, LANES, lane, PRF_ADD_WORDS);
    combine_lanes(into + laned, from + laned, 1, lined - laned, PRF_ADD_WORDS);
    for (size_t at = lined; size - at >= 8; at += 8)
        prf_store_u64(into + at, prf_load_u64(into + at) + prf_load_u64(from + at));
}

PRF_INLINE bool lanes_are_equal(const uint8_t *a, const uint8_t *b, size_t lanes, size_t size,
                                struct prf_span mask, size_t period)
{
    for (size_t at = 0; at < size; at += mask.size) {
        vector difference = {0, 0};
        for (size_t i = 0; i < prf_min(mask.size, size - at); i += LINE) {
            const vector *const bits = (const vector *)(mask.data + (period == LINE ? 0 : i));
#pragma GCC unroll 4
            for (size_t lane = 0; lane < lanes; lane++) {
                const vector *const x = (const vector *)(a + lane * size + at + i);
                const vector *const y = (const vector *)(b + lane * size + at + i);
                difference |= ((x[0] ^ y[0]) & bits[0]) | ((x[1] ^ y[1]) & bits[1]) |
                              ((x[2] ^ y[2]) & bits[2]) | ((x[3] ^ y[3]) & bits[3]);
            }
        }
        if (!is_zero(difference))
            return false;
    }
    return true;
}

bool prf_equal_under(const uint8_t *a, const uint8_t *b, size_t size, struct prf_span mask)
{
    enum { PAIRS = LANES / 2 }; /* a lane is two streams here */
    const size_t lined = whole_lines(size);
    const size_t lane = lane_size(lined, PAIRS, mask.size), laned = PAIRS * lane;
    for (size_t at = lined, i = lined % mask.size; at < size;
         at++, i = i + 1 < mask.size ? i + 1 : 0)
        if ((a[at] ^ b[at]) & mask.data[i])
            return false;
    /* A mask that is the same for every line stays in registers. */
    const bool by_line = lane && prf_span_equal((struct prf_span){mask.data, mask.size - LINE},
                                                prf_span_from(mask, LINE));
    return (by_line ? lanes_are_equal(a, b, PAIRS, lane, mask, LINE)
                    : lanes_are_equal(a, b, PAIRS, lane, mask, 0)) &&
           lanes_are_equal(a + laned, b + laned, 1, lined - laned, mask, 0);
}
