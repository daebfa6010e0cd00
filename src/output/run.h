/* A name without %m is emptied once a run, and then shared by the run's modules and processes.
 * The run lasts while any of them holds the file's presence lock. */
#ifndef PRF_OUTPUT_RUN_H
#define PRF_OUTPUT_RUN_H

#include "output/locking.h"
#include "output/output.h"

#define PRF_ALTERNATIVE_TAG ".alt"

/* The number for the next sibling of a name: 1, 2, 3 and so on while that is cheap. */
uint64_t prf_next_sibling(uint64_t number);

/* Joins the run at `prf_workspace.path`, or starts one. The write reports any failure. */
void prf_run_join(struct prf_output *output, struct prf_destination *destination);

/* Stays in the run even if its file is a new one by now. */
void prf_run_stay(struct prf_destination *destination, const struct prf_opened *opened);

/* Removes the empty file that joining made, unless another module or process is waiting on it. */
void prf_run_abandon(struct prf_destination *destination);

#endif
