/* Reads, merges and clears count arrays, skipping the cache lines that have no counts. */
#include "counts/counts.h"

static uint64_t bit_of(size_t at)
{
    return UINT64_C(1) << at % PRF_CHUNK_SIZE / PRF_LINE_SIZE;
}

static inline uint8_t *address_of(const struct prf_array *array, size_t at)
{
    if (!array->packed || !array->chunks)
        return array->data + at + (at >= array->gap.at ? array->gap.size : 0);
    const struct prf_chunk *const chunk = &array->chunks[at / PRF_CHUNK_SIZE];
    return array->data + chunk->at +
           prf_count_bits(chunk->counted & (bit_of(at) - 1)) * PRF_LINE_SIZE + at % PRF_LINE_SIZE;
}

uint8_t *prf_array_find(const struct prf_array *array, size_t at)
{
    const bool counted = !array->chunks || array->chunks[at / PRF_CHUNK_SIZE].counted & bit_of(at);
    return array->data && counted ? address_of(array, at) : NULL;
}

/* The first offset from `at` on whose line is among `lines`, or the end of the chunk. */
static inline size_t first_among(uint64_t lines, size_t at)
{
    lines &= -bit_of(at);
    const size_t line = lines ? prf_lowest_bit(lines) : 64;
    return prf_max(at, at - at % PRF_CHUNK_SIZE + line * PRF_LINE_SIZE);
}

static size_t end_of_range(const struct prf_array *array, size_t start, size_t end)
{
    const uint8_t *const data = address_of(array, start);
    for (size_t at = start;;) {
        at = first_among(~array->chunks[at / PRF_CHUNK_SIZE].counted, at);
        if (at >= end || at % PRF_CHUNK_SIZE || prf_array_find(array, at) != data + (at - start))
            return prf_min(at, end);
    }
}

bool prf_next_range(const struct prf_array *array, struct prf_counted_range *range, size_t end)
{
    size_t at = range->at + range->size;
    for (size_t from = SIZE_MAX; array->chunks && at < end && at != from;)
        from = at, at = first_among(array->chunks[at / PRF_CHUNK_SIZE].counted, at);
    if (at >= end || !array->data)
        return false;
    if (at < array->gap.at)
        end = prf_min(end, array->gap.at);
    if (array->chunks)
        end = end_of_range(array, at, end);
    *range = (struct prf_counted_range){at, end - at, address_of(array, at)};
    return true;
}

/* Stores a range's counts minus `array->subtracted` in `to`, or adds them to it. Returns whether
 * any are left, which is all that it does if `to` is NULL. */
static bool read_difference(const struct prf_array *array, const struct prf_counted_range *range,
                            uint8_t *to, bool add)
{
    uint64_t any = 0;
    for (size_t i = 0; i < range->size && (to || !any);) {
        const size_t at = range->at + i;
        const size_t end = prf_min(range->size, i + PRF_LINE_SIZE - at % PRF_LINE_SIZE);
        const uint8_t *const subtracted = prf_array_find(array->subtracted, at);
        for (const size_t first = i; i < end; i += sizeof(uint64_t)) {
            uint64_t net = prf_load_u64(range->data + i) -
                           (subtracted ? prf_load_u64(subtracted + (i - first)) : 0);
            /* Racing threads can make a counter go back. That must not wrap around. */
            net = (int64_t)net > 0 ? net : 0;
            any |= net;
            if (to)
                prf_store_u64(to + i, net + (add ? prf_load_u64(to + i) : 0));
        }
    }
    return any != 0;
}

static bool subtracts_nothing(const struct prf_array *array, const struct prf_counted_range *range)
{
    return !array->subtracted ||
           (!array->subtracted->chunks &&
            prf_is_filled(array->subtracted->data + range->at, range->size, 0));
}

bool prf_array_is_uncounted(const struct prf_array *array, size_t at, size_t size)
{
    for (struct prf_counted_range range = {.at = at}; prf_next_range(array, &range, at + size);)
        if (subtracts_nothing(array, &range)
                ? !prf_is_filled(range.data, range.size, prf_uncounted_byte(array->rule))
                : read_difference(array, &range, NULL, false))
            return false;
    return true;
}

uint64_t prf_array_find_counts(const struct prf_array *array, size_t at)
{
    const size_t end = prf_min(at + PRF_CHUNK_SIZE, array->size);
    const bool has_gap = array->gap.at > at && array->gap.at < end;
    if ((!array->subtracted || !prf_counted_lines(array->subtracted, at)) && !has_gap)
        return prf_differing_lines(address_of(array, at), NULL, end - at);
    uint64_t counted = 0;
    if (prf_array_is_uncounted(array, at, end - at))
        return 0;
    for (; at < end; at += PRF_LINE_SIZE)
        if (!prf_array_is_uncounted(array, at, prf_min(PRF_LINE_SIZE, end - at)))
            counted |= bit_of(at);
    return counted;
}

void prf_array_read(const struct prf_array *array, size_t at, size_t size, uint8_t *to)
{
    for (struct prf_counted_range range = {.at = at}; prf_next_range(array, &range, at + size);) {
        uint8_t *const place = to + (range.at - at);
        if (array->subtracted)
            read_difference(array, &range, place, false);
        else
            prf_copy(place, range.data, range.size);
    }
}

void prf_array_pack_chunk(const struct prf_array *from, size_t at, uint8_t *to, uint64_t lines)
{
    if (prf_is_plain_chunk(from, at) && lines == prf_counted_lines(from, at)) {
        prf_pack_lines(to, from->data + at, lines);
        return;
    }
    for (struct prf_counted_range part = {.at = at};
         prf_next_range(from, &part, prf_min(at + PRF_CHUNK_SIZE, from->size));) {
        const uint64_t below = (UINT64_C(1) << (part.at - at) / PRF_LINE_SIZE) - 1;
        prf_array_read(from, part.at, part.size,
                       to + prf_count_bits(lines & below) * PRF_LINE_SIZE +
                           part.at % PRF_LINE_SIZE);
    }
}

void prf_array_merge_out(const struct prf_array *array, size_t at, size_t size, uint8_t *into)
{
    size_t done = 0;
    for (; array->packed && !array->subtracted && !at && size - done >= PRF_CHUNK_SIZE;
         done += PRF_CHUNK_SIZE) {
        const struct prf_chunk *const chunk = &array->chunks[done / PRF_CHUNK_SIZE];
        prf_add_lines(into + done, array->data + chunk->at, chunk->counted);
    }
    for (struct prf_counted_range range = {.at = at + done};
         prf_next_range(array, &range, at + size);) {
        uint8_t *const place = into + (range.at - at);
        if (array->subtracted)
            read_difference(array, &range, place, true);
        else
            prf_combine(place, range.data, range.size, array->rule);
    }
}

/* Merges the counted lines of `from` into the array, or with NULL clears the array's own. Other
 * lines are not written to: an untouched page costs no memory, and the scan at exit skips it. */
static void change_counted_lines(const struct prf_array *array, const uint8_t *from)
{
    const uint8_t uncounted = prf_uncounted_byte(array->rule);
    for (struct prf_counted_range range = {0}; prf_next_range(array, &range, array->size);) {
        const uint8_t *const counts = from ? from + range.at : range.data;
        bool dense = false;
        for (size_t at = 0; at < range.size; at += PRF_CHUNK_SIZE) {
            const size_t size = prf_min(range.size - at, PRF_CHUNK_SIZE);
            /* After a full chunk, one that starts with a count is taken whole, unread. */
            dense = uncounted
                        ? !prf_is_filled(counts + at, size, uncounted)
                        : dense && !prf_is_filled(counts + at, prf_min(size, PRF_LINE_SIZE), 0);
            uint64_t counted = dense       ? UINT64_MAX
                               : uncounted ? 0
                                           : prf_differing_lines(counts + at, NULL, size);
            dense = counted == UINT64_MAX;
            while (counted) {
                const size_t begin = at + prf_lowest_bit(counted) * PRF_LINE_SIZE;
                const uint64_t beyond = counted + (counted & -counted);
                const size_t end =
                    at + prf_min(size, beyond ? prf_lowest_bit(beyond) * PRF_LINE_SIZE : size);
                if (from)
                    prf_combine(range.data + begin, counts + begin, end - begin, array->rule);
                else
                    prf_fill(range.data + begin, uncounted, end - begin);
                counted = end == at + size ? 0 : counted & beyond;
            }
        }
    }
}

void prf_array_merge_in(const struct prf_array *array, const uint8_t *from)
{
    change_counted_lines(array, from);
}

void prf_array_clear(const struct prf_array *array)
{
    change_counted_lines(array, NULL);
}
