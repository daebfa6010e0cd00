/* Release 1.0 did not run on this system, so no module asks for its mutex. */
#include "os/features.h"

bool prf_os_use_mutex(void *mutex, bool take)
{
    (void)mutex, (void)take;
    return false;
}
