#include "core/area.h"

/* Where the chunks from `at` on stop being `busy`, or not busy. */
static size_t end_of_chunks(const struct prf_area *area, size_t at, size_t end, bool busy)
{
    while (at < end && (area->busy[at / PRF_CHUNK_SIZE] != 0) == busy)
        at = prf_round_up(at + 1, PRF_CHUNK_SIZE);
    return prf_min(at, end);
}

bool prf_next_stretch(const struct prf_area *area, struct prf_stretch *stretch, size_t end)
{
    size_t at = stretch->at + stretch->size;
    if (area->busy) {
        at = end_of_chunks(area, at, end, false);
        end = end_of_chunks(area, at, end, true);
    }
    if (at >= end || !area->data)
        return false;
    if (at < area->gap.at)
        end = prf_min(end, area->gap.at);
    *stretch = (struct prf_stretch){at, end - at, prf_area_address(area, at)};
    return true;
}

/* Racing threads can make a counter go back. That must not wrap around. */
static uint64_t net_count(const struct prf_area *area, const struct prf_stretch *stretch,
                          size_t offset)
{
    const uint64_t count = prf_load_u64(stretch->data + offset);
    const uint64_t less = prf_load_u64(area->less + stretch->at + offset);
    return (int64_t)(count - less) > 0 ? count - less : 0;
}

bool prf_area_is_blank(const struct prf_area *area, size_t at, size_t size)
{
    for (struct prf_stretch stretch = {.at = at}; prf_next_stretch(area, &stretch, at + size);) {
        if (prf_is_filled(stretch.data, stretch.size, prf_blank(area->rule)) &&
            (!area->less || prf_is_filled(area->less + stretch.at, stretch.size, 0)))
            continue;
        if (!area->less)
            return false;
        for (size_t i = 0; i < stretch.size; i += 8)
            if (net_count(area, &stretch, i))
                return false;
    }
    return true;
}

void prf_area_read(const struct prf_area *area, size_t at, size_t size, uint8_t *to)
{
    for (struct prf_stretch stretch = {.at = at}; prf_next_stretch(area, &stretch, at + size);) {
        uint8_t *const place = to + (stretch.at - at);
        if (!area->less)
            prf_copy(place, stretch.data, stretch.size);
        else
            for (size_t i = 0; i < stretch.size; i += 8)
                prf_store_u64(place + i, net_count(area, &stretch, i));
    }
}

void prf_area_merge_out(const struct prf_area *area, size_t at, size_t size, uint8_t *into)
{
    for (struct prf_stretch stretch = {.at = at}; prf_next_stretch(area, &stretch, at + size);) {
        uint8_t *const place = into + (stretch.at - at);
        if (!area->less)
            prf_combine(place, stretch.data, stretch.size, area->rule);
        else
            for (size_t i = 0; i < stretch.size; i += 8)
                prf_store_u64(place + i, prf_load_u64(place + i) + net_count(area, &stretch, i));
    }
}

static bool is_blank_at(const uint8_t *data, size_t at, size_t size, size_t end, uint8_t blank)
{
    return prf_is_filled(data + at, prf_min(size, end - at), blank);
}

/* Steps to the next stretch of `data` in which every chunk has a count. The rest is skipped, as a
 * page that is never written costs no memory now and no time at exit. */
static bool next_counted(const uint8_t *data, size_t end, uint8_t blank, struct prf_range *part)
{
    /* A long stride that meets a count is read twice, which pays only beyond the cache. */
    enum { CACHED = 2 * 1024 * 1024 };
    size_t at = part->at + part->size;
    while (end > CACHED && at < end && is_blank_at(data, at, PRF_LONG_RANGE, end, blank))
        at += PRF_LONG_RANGE;
    while (at < end && is_blank_at(data, at, PRF_CHUNK_SIZE, end, blank))
        at += PRF_CHUNK_SIZE;
    if (at >= end)
        return false;
    part->at = at;
    do
        at += PRF_CHUNK_SIZE;
    while (at < end && !is_blank_at(data, at, PRF_CHUNK_SIZE, end, blank));
    part->size = prf_min(at, end) - part->at;
    return true;
}

void prf_area_merge_in(const struct prf_area *area, const uint8_t *from)
{
    const uint8_t blank = prf_blank(area->rule);
    for (struct prf_stretch stretch = {0}; prf_next_stretch(area, &stretch, area->size);)
        for (struct prf_range part = {0};
             next_counted(from + stretch.at, stretch.size, blank, &part);)
            prf_combine(stretch.data + part.at, from + stretch.at + part.at, part.size, area->rule);
}

void prf_area_clear(const struct prf_area *area)
{
    const uint8_t blank = prf_blank(area->rule);
    for (struct prf_stretch stretch = {0}; prf_next_stretch(area, &stretch, area->size);)
        for (struct prf_range part = {0}; next_counted(stretch.data, stretch.size, blank, &part);)
            prf_fill_section(stretch.data + part.at, part.size, blank);
}
