/* A module's counts at one moment. */
#ifndef PRF_OUTPUT_SNAPSHOT_H
#define PRF_OUTPUT_SNAPSHOT_H

#include "core/tally.h"

/* All zeros is a snapshot of nothing. */
struct prf_snapshot {
    struct prf_area area[PRF_AREAS];
    struct prf_tally tally;
    struct prf_span chunks,
        copy;    /* the copy has the bitmap, the busy counters, and room for more */
    size_t used; /* of the copy */
    uint64_t value_total;
};

/* Finds the counters in `areas` that ran, leaving them where they are. `image` is the first byte of
 * the module whose sections these are, or NULL. If they are to be compared with the counters
 * `before`, most chunks that are the same get PRF_AS_BEFORE for their place, while they are in the
 * cache. */
#define PRF_AS_BEFORE SIZE_MAX
void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_area *areas,
                       const void *image, const struct prf_area *before, struct prf_span scratch);

/* Packs the scanned counts into a copy, so that they stay as they are. False if there is no memory.
 * A reserve lets the copy take in any further lines, and costs nothing until it does. */
bool prf_snapshot_freeze(struct prf_snapshot *snapshot, bool with_reserve);

/* Lays a frozen one out as `areas` are with their gaps. False if there is no memory. */
bool prf_snapshot_spread(struct prf_snapshot *snapshot, const struct prf_area *areas);

static inline size_t prf_reserve_for(const struct prf_area *counters)
{
    return prf_area_chunks(counters) * PRF_CHUNK_SIZE;
}

static inline struct prf_chunk *prf_chunk_at(const struct prf_snapshot *snapshot, size_t at)
{
    return (struct prf_chunk *)(void *)snapshot->chunks.data + at / PRF_CHUNK_SIZE;
}

static inline size_t prf_snapshot_memory(const struct prf_snapshot *snapshot)
{
    return snapshot->used + snapshot->chunks.size + snapshot->tally.memory.size;
}

void prf_snapshot_forget_areas(struct prf_snapshot *snapshot);
void prf_snapshot_free(struct prf_snapshot *snapshot);

static inline bool prf_snapshot_is_empty(const struct prf_snapshot *snapshot)
{
    return !snapshot->copy.data && !snapshot->tally.count;
}

#endif
