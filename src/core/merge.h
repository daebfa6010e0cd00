/* Adding a module's counts to a profile, or the other way round. The profile has been checked. */
#ifndef PRF_CORE_MERGE_H
#define PRF_CORE_MERGE_H

#include "core/profile.h"

void prf_merge_into_module(const struct prf_module *module, const struct prf_profile *profile);

/* Counters and bitmap only: value data may have to grow, and is the business of tally.h. */
void prf_merge_into_profile(const struct prf_module *module, const struct prf_area *area,
                            const struct prf_profile *profile);

#endif
