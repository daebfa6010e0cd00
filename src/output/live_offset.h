/* A slot may have counts that are not this process's, or lack some that are. That difference, its
 * offset, is taken off whenever the module's counters are read.
 *
 * Most runs never change the offset, so it starts as a packed copy of what the slot had. */
#ifndef PRF_OUTPUT_LIVE_OFFSET_H
#define PRF_OUTPUT_LIVE_OFFSET_H

#include "output/output.h"

/* Its data is NULL if there is no offset. */
struct prf_area prf_offset_area(const struct prf_output *output, enum prf_area_kind kind);

/* These two return false if there is no memory. The first makes the offset what `slot` has. The
 * second lays it out as the slot is, so that it can be changed, and needs memory only to make a
 * blank one where there is none. */
bool prf_offset_take(struct prf_output *output, const struct prf_area *slot,
                     struct prf_span scratch);
bool prf_offset_unpack(struct prf_output *output);

void prf_offset_drop(struct prf_output *output);

#endif
