/* A name without %m, a plain name, is emptied once for each run and is then added to.
 *
 * A run is a process and its descendants. They know of it as stock's do: by a variable that the
 * first puts in its environment. */
#ifndef PRF_OUTPUT_PLAIN_H
#define PRF_OUTPUT_PLAIN_H

#include "file/file.h"

/* To be called whenever a module gets a name, of any kind. Sets the variable if it is missing and
 * `may_set`. True if this name is the first of a new run. */
bool prf_begin_run(const struct prf_call *call, bool may_set);

/* Opens a plain name's file for as much as we are allowed. */
struct prf_reply prf_open_plain(const struct prf_call *call, struct prf_path *path,
                                unsigned directory_mode, struct prf_opened *opened);

/* Makes or empties the file, and removes its siblings. One that a process is counting in is left as
 * it is. True if the file is a new one. Any failure is left for a save to meet and report. */
bool prf_empty_plain(const struct prf_call *call, struct prf_path *path, unsigned directory_mode);

/* For keep=1: finds the number to put in the name so that it leads to no earlier run's counts. Zero
 * stands for the name as it is. True if the file is a new one. */
bool prf_choose_unused(const struct prf_call *call, const struct prf_path *path,
                       unsigned directory_mode, uint64_t *number);

/* For a file that we made and the program has turned away from. */
void prf_remove_if_empty(const struct prf_call *call, struct prf_path *path);

#endif
