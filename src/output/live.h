/* Live mode: the counters and the bitmap are a slot of the file, mapped into the module.
 *
 * Increments take no lock, so each process has a slot to itself, and holds it by a lock that lasts
 * as long as the mapping. A later process takes a free slot over, counts and all. */
#ifndef PRF_OUTPUT_LIVE_H
#define PRF_OUTPUT_LIVE_H

#include "output/output.h"

/* Moves the counts into the current destination, or says once why not. */
void prf_live_attach(struct prf_output *output);

/* Moves them back to memory. The file keeps only what a snapshot had saved. */
void prf_live_detach(struct prf_output *output);

/* Detaches if the file has been removed, keeping every count. */
void prf_live_check_file(struct prf_output *output);

/* Takes back what this process has counted since its last snapshot. */
void prf_live_reset(struct prf_output *output);

/* In a forked child: starts from zero in a slot of its own, or else shares the parent's. */
void prf_live_forked(struct prf_output *output);

/* For a module that is going away. */
void prf_live_close(struct prf_output *output);

#endif
