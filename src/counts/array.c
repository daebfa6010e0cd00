#include "counts/counts.h"

static uint64_t bit_of(size_t at)
{
    return UINT64_C(1) << at % PRF_CHUNK_SIZE / PRF_LINE_SIZE;
}

static inline uint8_t *address_of(const struct prf_area *area, size_t at)
{
    if (!area->packed || !area->chunks)
        return area->data + at + (at >= area->gap.at ? area->gap.size : 0);
    const struct prf_chunk *const chunk = &area->chunks[at / PRF_CHUNK_SIZE];
    return area->data + chunk->at + prf_count_bits(chunk->busy & (bit_of(at) - 1)) * PRF_LINE_SIZE +
           at % PRF_LINE_SIZE;
}

uint8_t *prf_area_find(const struct prf_area *area, size_t at)
{
    const bool busy = !area->chunks || area->chunks[at / PRF_CHUNK_SIZE].busy & bit_of(at);
    return area->data && busy ? address_of(area, at) : NULL;
}

/* The first place from `at` on whose line is among `lines`, or the end of the chunk. */
static inline size_t first_among(uint64_t lines, size_t at)
{
    lines &= -bit_of(at);
    const size_t line = lines ? prf_lowest_bit(lines) : 64;
    return prf_max(at, at - at % PRF_CHUNK_SIZE + line * PRF_LINE_SIZE);
}

static size_t start_of_stretch(const struct prf_area *area, size_t at, size_t end)
{
    for (size_t from = SIZE_MAX; at < end && at != from;)
        from = at, at = first_among(area->chunks[at / PRF_CHUNK_SIZE].busy, at);
    return at;
}

static size_t end_of_stretch(const struct prf_area *area, size_t start, size_t end)
{
    const uint8_t *const data = address_of(area, start);
    for (size_t at = start;;) {
        at = first_among(~area->chunks[at / PRF_CHUNK_SIZE].busy, at);
        if (at >= end || at % PRF_CHUNK_SIZE || prf_area_find(area, at) != data + (at - start))
            return prf_min(at, end);
    }
}

bool prf_next_stretch(const struct prf_area *area, struct prf_stretch *stretch, size_t end)
{
    size_t at = stretch->at + stretch->size;
    if (area->chunks)
        at = start_of_stretch(area, at, end);
    if (at >= end || !area->data)
        return false;
    if (at < area->gap.at)
        end = prf_min(end, area->gap.at);
    if (area->chunks)
        end = end_of_stretch(area, at, end);
    *stretch = (struct prf_stretch){at, end - at, address_of(area, at)};
    return true;
}

/* Stores a stretch's counts, less what is to be subtracted, in `to`, or adds them to it. With NULL
 * it only tells whether there are any. */
static bool take_net(const struct prf_area *area, const struct prf_stretch *stretch, uint8_t *to,
                     bool add)
{
    uint64_t any = 0;
    for (size_t i = 0; i < stretch->size && (to || !any);) {
        const size_t at = stretch->at + i;
        const size_t end = prf_min(stretch->size, i + PRF_LINE_SIZE - at % PRF_LINE_SIZE);
        const uint8_t *const less = prf_area_find(area->less, at);
        for (const size_t first = i; i < end; i += sizeof(uint64_t)) {
            uint64_t net =
                prf_load_u64(stretch->data + i) - (less ? prf_load_u64(less + (i - first)) : 0);
            /* Racing threads can make a counter go back. That must not wrap around. */
            net = (int64_t)net > 0 ? net : 0;
            any |= net;
            if (to)
                prf_store_u64(to + i, net + (add ? prf_load_u64(to + i) : 0));
        }
    }
    return any != 0;
}

static bool has_nothing_less(const struct prf_area *area, const struct prf_stretch *stretch)
{
    return !area->less ||
           (!area->less->chunks && prf_is_filled(area->less->data + stretch->at, stretch->size, 0));
}

bool prf_area_is_blank(const struct prf_area *area, size_t at, size_t size)
{
    for (struct prf_stretch stretch = {.at = at}; prf_next_stretch(area, &stretch, at + size);)
        if (has_nothing_less(area, &stretch)
                ? !prf_is_filled(stretch.data, stretch.size, prf_blank(area->rule))
                : take_net(area, &stretch, NULL, false))
            return false;
    return true;
}

uint64_t prf_area_find_counts(const struct prf_area *area, size_t at)
{
    const size_t end = prf_min(at + PRF_CHUNK_SIZE, area->size);
    const bool has_gap = area->gap.at > at && area->gap.at < end;
    if ((!area->less || !prf_busy_lines(area->less, at)) && !has_gap)
        return prf_differing_lines(address_of(area, at), NULL, end - at);
    uint64_t busy = 0;
    if (!prf_area_is_blank(area, at, end - at))
        for (; at < end; at += PRF_LINE_SIZE)
            busy |= prf_area_is_blank(area, at, prf_min(PRF_LINE_SIZE, end - at)) ? 0 : bit_of(at);
    return busy;
}

void prf_area_read(const struct prf_area *area, size_t at, size_t size, uint8_t *to)
{
    for (struct prf_stretch stretch = {.at = at}; prf_next_stretch(area, &stretch, at + size);) {
        uint8_t *const place = to + (stretch.at - at);
        if (area->less)
            take_net(area, &stretch, place, false);
        else
            prf_copy(place, stretch.data, stretch.size);
    }
}

void prf_area_spread(const struct prf_area *area, struct prf_gap gap, uint8_t *to)
{
    prf_area_read(area, 0, gap.at, to);
    prf_area_read(area, gap.at, area->size - gap.at, to + gap.at + gap.size);
}

void prf_area_pack_chunk(const struct prf_area *from, size_t at, uint8_t *to, uint64_t lines)
{
    if (prf_is_plain_chunk(from, at) && lines == prf_busy_lines(from, at)) {
        prf_pack_lines(to, from->data + at, lines);
        return;
    }
    for (struct prf_stretch part = {.at = at};
         prf_next_stretch(from, &part, prf_min(at + PRF_CHUNK_SIZE, from->size));) {
        const uint64_t below = (UINT64_C(1) << (part.at - at) / PRF_LINE_SIZE) - 1;
        prf_area_read(from, part.at, part.size,
                      to + prf_count_bits(lines & below) * PRF_LINE_SIZE + part.at % PRF_LINE_SIZE);
    }
}

void prf_area_merge_out(const struct prf_area *area, size_t at, size_t size, uint8_t *into)
{
    size_t done = 0;
    for (; area->packed && !area->less && !at && size - done >= PRF_CHUNK_SIZE;
         done += PRF_CHUNK_SIZE) {
        const struct prf_chunk *const chunk = &area->chunks[done / PRF_CHUNK_SIZE];
        prf_add_lines(into + done, area->data + chunk->at, chunk->busy);
    }
    for (struct prf_stretch stretch = {.at = at + done};
         prf_next_stretch(area, &stretch, at + size);) {
        uint8_t *const place = into + (stretch.at - at);
        if (area->less)
            take_net(area, &stretch, place, true);
        else
            prf_combine(place, stretch.data, stretch.size, area->rule);
    }
}

/* Merges the lines of `from` that have a count, or with no `from` clears those of the area. Others
 * are not written to, as a page that never is costs no memory now and no time at exit. */
static void change_busy_lines(const struct prf_area *area, const uint8_t *from)
{
    const uint8_t blank = prf_blank(area->rule);
    for (struct prf_stretch stretch = {0}; prf_next_stretch(area, &stretch, area->size);) {
        const uint8_t *const counts = from ? from + stretch.at : stretch.data;
        bool dense = false;
        for (size_t at = 0; at < stretch.size; at += PRF_CHUNK_SIZE) {
            const size_t size = prf_min(stretch.size - at, PRF_CHUNK_SIZE);
            /* After a full chunk, one that starts with a count is taken whole, unread. */
            dense = blank ? !prf_is_filled(counts + at, size, blank)
                          : dense && !prf_is_filled(counts + at, prf_min(size, PRF_LINE_SIZE), 0);
            uint64_t busy = dense   ? UINT64_MAX
                            : blank ? 0
                                    : prf_differing_lines(counts + at, NULL, size);
            dense = busy == UINT64_MAX;
            while (busy) {
                const size_t begin = at + prf_lowest_bit(busy) * PRF_LINE_SIZE;
                const uint64_t beyond = busy + (busy & -busy);
                const size_t end =
                    at + prf_min(size, beyond ? prf_lowest_bit(beyond) * PRF_LINE_SIZE : size);
                if (from)
                    prf_combine(stretch.data + begin, counts + begin, end - begin, area->rule);
                else
                    prf_fill(stretch.data + begin, blank, end - begin);
                busy = end == at + size ? 0 : busy & beyond;
            }
        }
    }
}

void prf_area_merge_in(const struct prf_area *area, const uint8_t *from)
{
    change_busy_lines(area, from);
}

void prf_area_clear(const struct prf_area *area)
{
    change_busy_lines(area, NULL);
}
