/* A program cannot restrict its own calls of the system. */
#include "os/features.h"

void prf_os_confine(void) {}

bool prf_os_is_confined(void)
{
    return false;
}
