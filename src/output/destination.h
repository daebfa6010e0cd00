/* The destinations that a module has written to, and which is the current one. */
#ifndef PRF_OUTPUT_DESTINATION_H
#define PRF_OUTPUT_DESTINATION_H

#include "output/output.h"

/* The stream's, or that of the name as it expands now, whose run is joined if `join` is set.
 * Either way `prf_workspace.path` becomes the name's path. */
struct prf_destination *prf_current_destination(struct prf_output *output, bool join);

/* The file that has, or will have, the destination's counts, given `prf_workspace.path`. */
struct prf_path *prf_destination_path(uint64_t alternative);

/* Makes `pattern` the name, or with NULL the default. */
void prf_rename(struct prf_output *output, const char *pattern);

/* Takes the name from the environment or the compiler. */
void prf_name_from_outside(struct prf_output *output);

void prf_forget_baselines(struct prf_output *output);

/* Makes a destination as new. */
void prf_destination_reset(struct prf_destination *destination, uint64_t key);
void prf_free_destinations(struct prf_output *output);

#endif
