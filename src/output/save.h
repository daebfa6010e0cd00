/* Giving the current destination whatever it has not had. */
#ifndef PRF_OUTPUT_SAVE_H
#define PRF_OUTPUT_SAVE_H

#include "output/output.h"

enum prf_occasion {
    PRF_SNAPSHOT,
    PRF_LAST_SNAPSHOT, /* nothing more is written before a reset */
    /* Exit comes in two steps. The first is when stock writes, in case a destructor never returns.
     * The second adds what the destructors counted, if anything. */
    PRF_BEFORE_DESTRUCTORS,
    PRF_AFTER_DESTRUCTORS
};

/* Returns 0, or -1 after saying why. */
int prf_save(struct prf_output *output, enum prf_occasion occasion);

#endif
