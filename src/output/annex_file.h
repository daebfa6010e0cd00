/* Where an annex goes: after its module's profile, or for a pool into a file beside it. Stock cuts
 * a pool after its first profile. */
#ifndef PRF_OUTPUT_ANNEX_FILE_H
#define PRF_OUTPUT_ANNEX_FILE_H

#include "output/attempt.h"

/* Each different set of calls between modules has an annex, which must not go on for ever. */
bool prf_is_crowded(const struct prf_attempt *attempt);

/* For an attempt that has just stored the module's own counts. A failure is its outcome's error. */
void prf_store_annex(struct prf_attempt *attempt, struct prf_annex *annex);

#endif
