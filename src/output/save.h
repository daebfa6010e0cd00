/* Giving the current destination whatever it has not had. */
#ifndef PRF_OUTPUT_SAVE_H
#define PRF_OUTPUT_SAVE_H

#include "output/output.h"
#include "store/request.h"

enum prf_occasion {
    PRF_SNAPSHOT,
    /* Exit comes in two steps. The first is when stock writes, in case a destructor never returns.
     * The second adds what the destructors counted, if anything. */
    PRF_BEFORE_DESTRUCTORS,
    PRF_AFTER_DESTRUCTORS
};

/* Says what went wrong. PRF_AGAIN if the module has to be verified, its slot is lost, or the
 * directory of a relative name is out of reach. */
struct prf_outcome prf_save(const struct prf_call *call, struct prf_output *output,
                            enum prf_occasion occasion);

#endif
