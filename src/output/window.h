/* Which memory a file can be mapped over, so that a module's counters live in it. */
#ifndef PRF_OUTPUT_WINDOW_H
#define PRF_OUTPUT_WINDOW_H

#include "output/output.h"

/* Sets `output->live.window`. Returns NULL, or why there is none. */
const char *prf_find_windows(struct prf_output *output);

/* Code that was built without relocation counts in the section even when a bias leads the rest
 * elsewhere. This moves its counts over. */
void prf_gather_unbiased(const struct prf_output *output);

#endif
