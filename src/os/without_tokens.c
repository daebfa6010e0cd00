/* Only an open file or a mapping keeps a lock. */
#include "os/features.h"

bool prf_os_make_token(const struct prf_file *file, uint64_t place, struct prf_span *token)
{
    (void)file, (void)place, (void)token;
    return false;
}
