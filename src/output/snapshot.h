/* A module's counts at one moment. Writing never changes the module: a destination instead keeps
 * the snapshot that it last got, and gets the difference next time. */
#ifndef PRF_OUTPUT_SNAPSHOT_H
#define PRF_OUTPUT_SNAPSHOT_H

#include "core/tally.h"

struct prf_counts {
    struct prf_area area[PRF_AREAS];
    struct prf_tally tally;
};

/* All zeros is a snapshot of nothing. */
struct prf_snapshot {
    struct prf_counts counts;
    struct prf_span flags, copy;
    uint64_t value_total;
};

/* Counts in the module's shape, with nothing counted. */
struct prf_counts prf_blank_counts(const struct prf_module *module);

/* Finds the counters that ran, leaving them where they are. `image` is the module's first byte. */
void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_module *module,
                       const void *image);

/* The memory that freezing would take. */
size_t prf_snapshot_weight(const struct prf_snapshot *snapshot);

/* Copies the scanned counts, so that they stay as they are. */
int prf_snapshot_freeze(struct prf_snapshot *snapshot);

int prf_snapshot_add_values(struct prf_snapshot *snapshot, const struct prf_module *module,
                            const struct prf_format *format);

/* Whether any counter or bit has changed since a frozen snapshot. */
bool prf_snapshot_differs(const struct prf_snapshot *now, const struct prf_snapshot *before);

/* What was counted since a frozen snapshot. The caller frees the tally. */
int prf_snapshot_since(const struct prf_snapshot *now, const struct prf_snapshot *before,
                       struct prf_counts *difference);

void prf_snapshot_forget_areas(struct prf_snapshot *snapshot);
void prf_snapshot_free(struct prf_snapshot *snapshot);

#endif
