/* Putting counts in one open file. Nothing here knows of names or options.
 *
 * Every file, plain, pool or live, is a series of profiles. Counts are added in place to a profile
 * of their module that can take them, and otherwise are appended as a new one. */
#ifndef PRF_STORE_STORE_H
#define PRF_STORE_STORE_H

#include "file/lock.h"
#include "store/request.h"

/* `opened` is locked or ours alone, unless the request is unguarded, and its `info` is up to date.
 * A module that is unverified is only ever added. */
struct prf_outcome prf_store(struct prf_opened *opened, const struct prf_request *request,
                             struct prf_placement *placement);

#endif
