/* Bare metal has no memory to allocate, so value profiles get only their static pool. */
#include "support/host.h"

struct prf_span prf_allocate(size_t size)
{
    (void)size;
    return (struct prf_span){0};
}

void prf_release(struct prf_span *memory)
{
    (void)memory;
}
