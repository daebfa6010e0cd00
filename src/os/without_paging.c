/* No say in which pages and blocks exist, and no knowledge of it. */
#include "os/features.h"

bool prf_os_can_store(struct prf_span memory)
{
    (void)memory;
    return true;
}

void prf_os_prefault(struct prf_span memory, size_t size)
{
    (void)memory, (void)size;
}

bool prf_os_reserve(const struct prf_file *file, uint64_t at, uint64_t size)
{
    (void)file, (void)at, (void)size;
    return false;
}

bool prf_os_find_written(struct prf_span section, const void *image, const void *written,
                         struct prf_span scratch, prf_range_visitor *visit, void *context)
{
    (void)section, (void)image, (void)written, (void)scratch, (void)visit, (void)context;
    return false;
}
