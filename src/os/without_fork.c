/* A process cannot be copied. */
#include "os/features.h"

int prf_os_fork(void)
{
    errno = ENOSYS;
    return -1;
}

void prf_os_call_in_forked_child(void (*function)(void))
{
    (void)function;
}
