/* A hold is a descriptor that stays open between calls. It keeps a live slot's lock where the
 * slot's mapping cannot, and it keeps a pipe's reader waiting between the two writes of exit.
 *
 * The modules of a process share one for each file. The program may close or reuse the descriptor,
 * so it is checked before each use. */
#ifndef PRF_FILE_HOLD_H
#define PRF_FILE_HOLD_H

#include "file/lock.h"
#include "guest/process.h"

struct prf_hold {
    struct prf_hold *next;
    struct prf_file_id id;
    uint32_t process, users;
    struct prf_file file;
};

/* This process's hold on a file, or NULL. */
struct prf_hold *prf_hold_on(const struct prf_call *call, struct prf_file_id id);

/* Makes `*hold` one on `opened`, or NULL if there can be none, and gives up what it was before. */
void prf_hold_take(const struct prf_call *call, struct prf_opened *opened, struct prf_hold **hold);

void prf_hold_release(const struct prf_call *call, struct prf_hold **hold);

bool prf_mappings_keep_locks(struct prf_opened *opened);

#endif
