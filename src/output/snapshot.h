/* A module's counts at one moment. Saving never changes the module: a destination instead keeps
 * the snapshot that it last got, its baseline, and gets the difference next time. */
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
 * the module whose sections these are, or NULL. */
void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_area *areas,
                       const void *image, struct prf_span scratch);

enum prf_change { PRF_UNCHANGED, PRF_COUNTED, PRF_CLEARED };

/* With `narrow`, `now` no longer takes in the lines that are as they were. Racing threads can make
 * a counter go back too, so unless the module is `exposed` only zero is a sign of clearing. */
enum prf_change prf_snapshot_compare(struct prf_snapshot *now, const struct prf_snapshot *before,
                                     bool narrow, bool exposed);

/* Copies the scanned counts, so that they stay as they are. False if there is no memory. */
bool prf_snapshot_freeze(struct prf_snapshot *snapshot);

/* Brings a baseline up to `now`, which is left fit only to be freed. False if it could not. */
bool prf_snapshot_absorb(struct prf_snapshot *baseline, struct prf_snapshot *now);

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
