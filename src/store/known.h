/* The profile that this process last stored to in a file, reached without a view of the file. */
#ifndef PRF_STORE_KNOWN_H
#define PRF_STORE_KNOWN_H

#include "file/lock.h"
#include "store/request.h"

/* Whether the profile that was stored at `at` still seems to be there. */
bool prf_is_still_there(const struct prf_opened *opened, size_t at, uint64_t fingerprint,
                        struct prf_span scratch);

/* Destructors count in a few places, and reading and writing those costs a fraction of mapping the
 * file. Adds such a request to its trusted profile. PRF_AGAIN, and no change, for any other. */
struct prf_outcome prf_patch_known(const struct prf_opened *opened,
                                   const struct prf_request *request, struct prf_span scratch);

#endif
