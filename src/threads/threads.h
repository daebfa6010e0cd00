/* A copy of the counters for each thread of an x86-64 Linux program. The code is compiled with
 * atomic increments. In memory their lock prefixes become GS prefixes, and each thread's GS base
 * leads from the counters to its copy. A count is the sum of the counter and all its copies.
 *
 * The rest of the runtime knows only the counters. Before it uses them, the copies are emptied into
 * them, with the lock prefixes back for that moment. At any doubt the prefixes stay back.
 *
 * The functions are grouped by source file, and each file calls only those above it. Those that
 * return text give NULL, or why they failed. */
#ifndef PRF_THREADS_H
#define PRF_THREADS_H

#include "os/posix/posix.h"
#include "output/output.h"

/* ---- patch.c ---- */

/* Finds the increments, and makes sure that this system lets them be changed. */
const char *prf_find_increments(struct prf_span counters);

/* Whether this range shares a page with the code that has the increments. */
bool prf_covers_code(uintptr_t address, size_t size);

/* Gives each increment this prefix. Afterwards no thread is still executing the old one. */
bool prf_set_prefixes(uint8_t prefix);

/* ---- copy.c ---- */

struct prf_copy {
    struct prf_span counts;
    uint8_t *earlier; /* what the slot held when we took it, which is not ours to move */
    size_t slot_at;   /* PRF_NOWHERE while the copy is in private memory */
    int32_t thread;   /* zero if it is free, or PRF_STARTING */

    /* For the thread that is starting. */
    void (*routine)(void);
    void *argument;
    uint64_t signal_mask;
};

enum { PRF_STARTING = -1 };

bool prf_copy_allocate(struct prf_copy *copy, struct prf_span counters, size_t number);

/* Makes it the calling thread's. */
bool prf_copy_adopt(struct prf_copy *copy, struct prf_span counters);

/* No thread may be counting in the copy during any of the next three. */
void prf_copy_empty_into(const struct prf_copy *copy, struct prf_span counters);

/* Makes an empty copy a slot of the live file. */
const char *prf_copy_attach(struct prf_copy *copy, const struct prf_call *call,
                            struct prf_output *output);

/* Puts private zeros in the place of its slot, if it has one. */
void prf_copy_detach(struct prf_copy *copy);

/* Once all copies are detached. Locks that no mapping held go with the module's own slot. */
void prf_release_copy_locks(const struct prf_call *call);

/* ---- threads.c ---- */

/* Call this before any constructor. With an obstacle, it only sees that verbose=1 tells of it. */
void prf_threads_prepare(const struct prf_module_info *info, const char *obstacle);

/* For what `run` links in, which reads the counters without the runtime. */
void prf_threads_gather(void);

/* Puts the lock prefixes back for good. */
void prf_threads_give_up(const char *reason);

/* For a thread that is about to be created; NULL if it needs none. Signals are then blocked, as
 * the thread starts with its creator's copy, until each of the two has made the call below. */
struct prf_copy *prf_threads_reserve(void);
void prf_threads_created(struct prf_copy *copy, uint64_t signal_mask, bool succeeded);
void prf_threads_enter(struct prf_copy *copy);

#endif
