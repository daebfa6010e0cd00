/* The memory that a file is mapped over, so that a module's counters live in it. */
#ifndef PRF_OUTPUT_LIVE_PAGES_H
#define PRF_OUTPUT_LIVE_PAGES_H

#include "output/attempt.h"

/* Sets `output->live.window`. Returns NULL, or why there is none. */
const char *prf_find_windows(struct prf_output *output);

/* Whether the raw version of the live file has a place for the area. */
bool prf_is_mapped(const struct prf_output *output, enum prf_area_kind kind);

/* Maps the slot that an attempt has claimed. On failure, the module has `own` in private memory. */
int prf_map_windows(const struct prf_attempt *attempt, const struct prf_snapshot *own);

/* Puts private memory holding `own` in the slot's place. */
void prf_unmap_windows(struct prf_output *output, const struct prf_snapshot *own,
                       struct prf_span scratch);

/* Code that was built without relocation counts in the section even when a bias leads the rest
 * elsewhere. This moves its counts over. */
void prf_gather_unbiased(const struct prf_output *output);

#endif
