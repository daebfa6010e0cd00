/* Live mode: the counters and the bitmap are a slot of the file, mapped into the module.
 *
 * Increments take no lock, so each process has a slot to itself, and keeps it by a lock. A later
 * process takes a free slot over, counts and all. */
#ifndef PRF_OUTPUT_LIVE_H
#define PRF_OUTPUT_LIVE_H

#include "output/output.h"

/* Moves the counts into the current destination, or says once why not. */
void prf_live_attach(const struct prf_call *call, struct prf_output *output);

/* Moves them back to memory. The file keeps only what had been saved, unless it is `lost`. */
void prf_live_detach(const struct prf_call *call, struct prf_output *output, bool lost);

/* To be called before a save. False if the file has left its name. */
bool prf_live_check(const struct prf_call *call, struct prf_output *output);

/* Zeroes the slot. What was saved in it, by us or by earlier runs, stays in the file. */
void prf_live_reset(const struct prf_call *call, struct prf_output *output);

/* In a forked child: starts from zero in a slot of its own, or else shares the parent's. */
void prf_live_forked(const struct prf_call *call, struct prf_output *output);

/* For a module that is going away. */
void prf_live_close(const struct prf_call *call, struct prf_output *output);

#endif
