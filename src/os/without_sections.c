/* A module's sections cannot be listed. */
#include "os/features.h"

size_t prf_os_read_comment(const void *image, size_t at, struct prf_span buffer)
{
    (void)image, (void)at, (void)buffer;
    return 0;
}

size_t prf_os_occupied(const void *image, struct prf_span memory)
{
    (void)image, (void)memory;
    return SIZE_MAX;
}
