/* Nothing is known of a process's parent or its sandbox. */
#include "os/features.h"

uint32_t prf_os_filters(void)
{
    return 1;
}

bool prf_os_is_cloned(void)
{
    return false;
}

bool prf_os_has_own_memory(void)
{
    return true;
}

int32_t prf_os_defer_death(void)
{
    return 0;
}

bool prf_os_allow_death(int32_t parent, bool deliver)
{
    (void)parent, (void)deliver;
    return false;
}
