/* What a module has counted since its last checkpoint. Its counters are only ever read. */
#ifndef PRF_CORE_INTERVAL_H
#define PRF_CORE_INTERVAL_H

#include "core/subset.h"
#include "core/tally.h"

/* All zeros is an interval that began at start-up. The memory is kept from one to the next, since
 * fresh pages would cost a checkpoint more than all else. */
struct prf_interval {
    struct prf_span memory; /* the counters at its start, the news, their chunks, and sums */
    struct prf_subset functions;
    struct prf_tally values_at_start, values_now;

    /* Set by prf_interval_measure. */
    struct prf_area news[PRF_AREAS];
    struct prf_tally new_values;
    bool ran;
};

/* Why the module's counts cannot be told apart by interval, or NULL. */
const char *prf_interval_obstacle(const struct prf_module *module);

/* False if there is no memory. If `exposed`, a counter that has gone back was cleared. */
bool prf_interval_measure(struct prf_interval *interval, const struct prf_module *module,
                          const struct prf_format *format, bool exposed);

/* Starts the next one at the moment of the last measure. */
void prf_interval_advance(struct prf_interval *interval);

/* For counters whose gap is about to become part of them. False if there is no memory. */
bool prf_interval_spread(struct prf_interval *interval, const struct prf_area *counters);

/* Starts it again from counters of zero. */
void prf_interval_free(struct prf_interval *interval);

#endif
