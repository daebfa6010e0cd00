/* Getting counts to a destination: opening and locking its file, and turning to another file when
 * that one cannot take them. */
#ifndef PRF_OUTPUT_DELIVERY_H
#define PRF_OUTPUT_DELIVERY_H

#include "output/deposit.h"
#include "output/output.h"

struct prf_delivery {
    struct prf_destination *destination;
    const struct prf_format *format;
    struct prf_counts *news; /* what the destination has not had */
    struct prf_counts *all;  /* for one that turns out to have lost what it had */
    bool exiting, repeated;  /* repeated: we checked the file moments ago */

    /* If set, a slot is claimed, and this is called with the file still open. */
    int (*use_slot)(struct prf_output *output, const struct prf_delivery *delivery,
                    const struct prf_deposit *deposit, const struct prf_opened *opened);

    /* Results. */
    bool stored;
    bool displaced_live_file; /* it was set aside, and our counters went with it */
    const char *name;         /* for messages */
};

/* The destination is the current one. */
int prf_deliver(struct prf_output *output, struct prf_delivery *delivery);

#endif
