/* Live mode: the counters and the bitmap are a slot of the file, mapped into the module.
 *
 * Increments take no lock, so each process has a slot to itself, and keeps it by a lock. A later
 * process takes a free slot over, counts and all. */
#ifndef PRF_OUTPUT_LIVE_H
#define PRF_OUTPUT_LIVE_H

#include "output/output.h"

/* Moves the counts into the current destination, or says once why not. */
void prf_live_attach(const struct prf_call *call, struct prf_output *output);

enum prf_parting {
    PRF_LEAVING,   /* the destination keeps what had been saved */
    PRF_FILE_GONE, /* so does the file, wherever it is now, but the destination has nothing */
    PRF_SLOT_GONE  /* the file has something else there, and is not to be touched */
};

/* False, with a warning, if there is no memory to move them. */
bool prf_live_can_leave(const struct prf_output *output);

/* Moves them back to memory. */
void prf_live_detach(const struct prf_call *call, struct prf_output *output,
                     enum prf_parting parting);

/* If the program has cleared the counters itself, puts back in the file what that took out. */
void prf_live_notice_clearing(const struct prf_call *call, struct prf_output *output);

/* To be called before a save. False if the file has left its name. */
bool prf_live_check(const struct prf_call *call, struct prf_output *output);

/* Zeroes the slot. What was saved in it, by us or by earlier runs, stays in the file. False, with a
 * warning, if there is no memory to tell that from the rest. */
bool prf_live_reset(const struct prf_call *call, struct prf_output *output);

/* In a forked child: starts from zero in a slot of its own, or else shares the parent's. */
void prf_live_forked(const struct prf_call *call, struct prf_output *output);

/* For a module that is going away. */
void prf_live_close(const struct prf_call *call, struct prf_output *output);

#endif
