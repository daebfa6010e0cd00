/* Saving never changes the module. A destination instead keeps the snapshot that it last got, its
 * baseline, and gets the difference next time. */
#ifndef PRF_OUTPUT_BASELINE_H
#define PRF_OUTPUT_BASELINE_H

#include "output/snapshot.h"

enum prf_change { PRF_UNCHANGED, PRF_COUNTED, PRF_CLEARED };

/* With `narrow`, `now` no longer takes in the lines that are as they were. Racing threads can make
 * a counter go back too, so unless the module is `exposed` only zero is a sign of clearing. */
enum prf_change prf_baseline_compare(struct prf_snapshot *now, const struct prf_snapshot *before,
                                     bool narrow, bool exposed);

/* Brings a baseline up to `now`, which is left fit only to be freed. False if it could not. */
bool prf_baseline_absorb(struct prf_snapshot *baseline, struct prf_snapshot *now);

/* Gives up the reserve, for one that is not in use. */
void prf_baseline_shrink(struct prf_snapshot *baseline);

#endif
