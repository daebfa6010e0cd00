/* A hold keeps a file's presence lock, and any others that are put on it, after the file is closed.
 * The modules of a process share one for each file.
 *
 * It is a mapping where that keeps the locks, or else a token, since the program can neither see
 * nor close those. Elsewhere it is a descriptor, which is checked before each use. */
#ifndef PRF_FILE_HOLD_H
#define PRF_FILE_HOLD_H

#include "file/lock.h"
#include "guest/process.h"

/* This process's hold on a file, or NULL. */
struct prf_hold *prf_hold_on(const struct prf_call *call, struct prf_file_id id);

/* Makes `*hold` one on `opened`, or NULL if there can be none, and gives up what it was before. */
void prf_hold_take(const struct prf_call *call, struct prf_opened *opened, struct prf_hold **hold);
/* The same, with a descriptor that further locks can be put on. */
void prf_hold_take_open(const struct prf_call *call, struct prf_opened *opened,
                        struct prf_hold **hold);
void prf_hold_release(struct prf_hold **hold);

bool prf_mappings_keep_locks(struct prf_opened *opened);

#endif
