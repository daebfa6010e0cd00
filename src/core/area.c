#include "core/area.h"

/* Where the chunks from `at` on stop being `busy`, or not busy. */
static size_t end_of_chunks(const struct prf_area *area, size_t at, size_t end, bool busy)
{
    while (at < end && (area->busy[at / PRF_CHUNK_SIZE] != 0) == busy)
        at = prf_round_up(at + 1, PRF_CHUNK_SIZE);
    return prf_min(at, end);
}

bool prf_next_run(const struct prf_area *area, struct prf_run *run, size_t end)
{
    size_t at = run->at + run->size;
    if (area->busy) {
        at = end_of_chunks(area, at, end, false);
        end = end_of_chunks(area, at, end, true);
    }
    if (at >= end || !area->data)
        return false;
    if (at < area->gap.at)
        end = prf_min(end, area->gap.at);
    *run = (struct prf_run){at, end - at, prf_area_address(area, at)};
    return true;
}

/* Racing threads can make a counter go back. That must not wrap around. */
static uint64_t net_count(const struct prf_area *area, const struct prf_run *run, size_t offset)
{
    const uint64_t count = prf_load_u64(run->data + offset);
    const uint64_t less = prf_load_u64(area->less + run->at + offset);
    return count > less ? count - less : 0;
}

bool prf_area_is_blank(const struct prf_area *area, size_t at, size_t size)
{
    for (struct prf_run run = {.at = at}; prf_next_run(area, &run, at + size);) {
        if (prf_is_filled(run.data, run.size, prf_blank(area->rule)))
            continue;
        if (!area->less)
            return false;
        for (size_t i = 0; i < run.size; i += 8)
            if (net_count(area, &run, i))
                return false;
    }
    return true;
}

void prf_area_read(const struct prf_area *area, size_t at, size_t size, uint8_t *to)
{
    for (struct prf_run run = {.at = at}; prf_next_run(area, &run, at + size);) {
        uint8_t *const place = to + (run.at - at);
        if (!area->less)
            prf_copy(place, run.data, run.size);
        else
            for (size_t i = 0; i < run.size; i += 8)
                prf_store_u64(place + i, net_count(area, &run, i));
    }
}

void prf_area_merge_out(const struct prf_area *area, size_t at, size_t size, uint8_t *into)
{
    for (struct prf_run run = {.at = at}; prf_next_run(area, &run, at + size);) {
        uint8_t *const place = into + (run.at - at);
        if (!area->less)
            prf_combine(place, run.data, run.size, area->rule);
        else
            for (size_t i = 0; i < run.size; i += 8)
                prf_store_u64(place + i, prf_load_u64(place + i) + net_count(area, &run, i));
    }
}

static bool is_blank_at(const uint8_t *data, size_t at, size_t size, size_t end, uint8_t blank)
{
    return prf_is_filled(data + at, prf_min(size, end - at), blank);
}

/* Steps to the next stretch of `data` in which every chunk has a count. The rest is skipped, as a
 * page that is never written costs no memory now and no time at exit. */
static bool next_counted(const uint8_t *data, size_t end, uint8_t blank, struct prf_range *stretch)
{
    /* A long stride that meets a count is read twice, which pays only beyond the cache. */
    enum { CACHED = 2 * 1024 * 1024 };
    size_t at = stretch->at + stretch->size;
    while (end > CACHED && at < end && is_blank_at(data, at, PRF_LONG_RANGE, end, blank))
        at += PRF_LONG_RANGE;
    while (at < end && is_blank_at(data, at, PRF_CHUNK_SIZE, end, blank))
        at += PRF_CHUNK_SIZE;
    if (at >= end)
        return false;
    stretch->at = at;
    do
        at += PRF_CHUNK_SIZE;
    while (at < end && !is_blank_at(data, at, PRF_CHUNK_SIZE, end, blank));
    stretch->size = prf_min(at, end) - stretch->at;
    return true;
}

void prf_area_merge_in(const struct prf_area *area, const uint8_t *from)
{
    const uint8_t blank = prf_blank(area->rule);
    for (struct prf_run run = {0}; prf_next_run(area, &run, area->size);)
        for (struct prf_range part = {0}; next_counted(from + run.at, run.size, blank, &part);)
            prf_combine(run.data + part.at, from + run.at + part.at, part.size, area->rule);
}

void prf_area_clear(const struct prf_area *area)
{
    const uint8_t blank = prf_blank(area->rule);
    for (struct prf_run run = {0}; prf_next_run(area, &run, area->size);)
        for (struct prf_range part = {0}; next_counted(run.data, run.size, blank, &part);)
            prf_fill_section(run.data + part.at, part.size, blank);
}
