/* An area is a module's counters or its bitmap, or a copy of them. Offsets are a profile's. */
#ifndef PRF_CORE_AREA_H
#define PRF_CORE_AREA_H

#include "core/vector.h"
#include "format/records.h"

enum prf_area_kind { PRF_COUNTER_AREA, PRF_BITMAP_AREA, PRF_AREAS };

/* Most of a large program does not run, and what does is scattered. So work is done on the lines
 * that have counts, the busy ones. */
enum { PRF_CHUNK_SIZE = 64 * PRF_LINE_SIZE };

struct prf_chunk {
    uint64_t busy; /* a bit for each line */
    size_t at;     /* in the data of a packed area */
};

struct prf_area {
    uint8_t *data; /* NULL for an area in which nothing was counted */
    size_t size;   /* without the gap */
    struct prf_gap gap;
    enum prf_merge_rule rule;
    bool packed;                    /* the data has a chunk's busy lines alone */
    const struct prf_chunk *chunks; /* if set, other lines are blank and are not read */
    const struct prf_area *less;    /* if set, words to subtract, which may be negative */
};

struct prf_range {
    size_t at, size;
};

/* Busy lines that are contiguous in memory. */
struct prf_stretch {
    size_t at, size;
    uint8_t *data;
};

static inline size_t prf_area_chunks(const struct prf_area *area)
{
    return (area->size + PRF_CHUNK_SIZE - 1) / PRF_CHUNK_SIZE;
}

/* Whether the counts lie as in a profile, with nothing to take off. */
static inline bool prf_area_is_plain(const struct prf_area *area)
{
    return !area->less && !area->gap.size && !area->packed;
}

/* The same for the chunk at `at`, which must be a whole one. */
static inline bool prf_is_plain_chunk(const struct prf_area *area, size_t at)
{
    return prf_area_is_plain(area) && at + PRF_CHUNK_SIZE <= area->size;
}

/* The lines of the chunk at `at` that are not known to be blank. */
static inline uint64_t prf_busy_lines(const struct prf_area *area, size_t at)
{
    return !area->data ? 0 : area->chunks ? area->chunks[at / PRF_CHUNK_SIZE].busy : UINT64_MAX;
}

/* Where the counts from `at` to the end of its line lie; NULL if they are known to be blank. */
uint8_t *prf_area_find(const struct prf_area *area, size_t at);

/* A bit for each line of the chunk at `at` that has a count. */
uint64_t prf_area_find_counts(const struct prf_area *area, size_t at);

/* Steps to the first one that follows `stretch` and lies below `end`. Start with a size of zero. */
bool prf_next_stretch(const struct prf_area *area, struct prf_stretch *stretch, size_t end);

/* Whether nothing was counted in a range. */
bool prf_area_is_blank(const struct prf_area *area, size_t at, size_t size);

/* Copies a range out. Lines that are not busy are left as they are in `to`. */
void prf_area_read(const struct prf_area *area, size_t at, size_t size, uint8_t *to);

/* Copies it all out, leaving room for `gap`. */
void prf_area_spread(const struct prf_area *area, struct prf_gap gap, uint8_t *to);

/* Copies the busy lines of the chunk at `at` to where a packed chunk with `lines` has them. */
void prf_area_pack_chunk(const struct prf_area *from, size_t at, uint8_t *to, uint64_t lines);

/* Merges a range into `into`. */
void prf_area_merge_out(const struct prf_area *area, size_t at, size_t size, uint8_t *into);

/* Merges a whole area's worth of counts from `from`. */
void prf_area_merge_in(const struct prf_area *area, const uint8_t *from);

void prf_area_clear(const struct prf_area *area);

#endif
