/* The destinations that a module has used, and which is the current one. */
#ifndef PRF_OUTPUT_DESTINATION_H
#define PRF_OUTPUT_DESTINATION_H

#include "output/output.h"

/* Makes `pattern` the name, or with NULL the default. */
void prf_rename(const struct prf_call *call, struct prf_output *output, const char *pattern);

/* Takes the name from the environment or the compiler. */
void prf_name_from_outside(const struct prf_call *call, struct prf_output *output);

/* The FILE's destination, or that of the name as it expands now. Either way it becomes the first
 * of the list, and `call->path` is the name's file. */
struct prf_destination *prf_current_destination(const struct prf_call *call,
                                                struct prf_output *output);

/* The file that has, or will have, the counts that go to the name. */
const struct prf_path *prf_current_path(const struct prf_call *call, struct prf_output *output);

/* `call->path`, or one of its siblings. */
struct prf_path *prf_sibling_path(const struct prf_call *call, uint64_t sibling);

/* Gets the current destination ready, and empties it if it is the first of a run. That may change
 * `call->path`. */
void prf_prepare_destination(const struct prf_call *call, struct prf_output *output);

/* Lets go of what the program has turned away from. `name` is the one that it had. */
void prf_leave_destination(const struct prf_call *call, struct prf_output *output,
                           struct prf_destination *destination, const struct prf_name *name);

/* For a module that is about to absorb its gaps. */
void prf_spread_baselines(struct prf_output *output);

void prf_forget_baselines(struct prf_output *output);
void prf_free_destinations(const struct prf_call *call, struct prf_output *output);

#endif
