/* Nothing is known of a process's start, its parent or its sandbox. */
#include "os/features.h"

uint32_t prf_os_filters(void)
{
    return 1;
}

struct prf_stamp prf_os_stamp(void)
{
    return (struct prf_stamp){0};
}

bool prf_os_lives(uint32_t process, struct prf_stamp stamp)
{
    (void)process, (void)stamp;
    return false;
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
