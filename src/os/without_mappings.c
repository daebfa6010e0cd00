/* No file can be mapped. */
#include "os/features.h"

int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory)
{
    (void)file, (void)at, (void)memory;
    return ENOSYS;
}

int prf_os_map_zeros(struct prf_span memory)
{
    (void)memory;
    return ENOSYS;
}
