/* No system: one thread, no build id, and only the static memory for value profiles. */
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

void prf_unpoison(const void *data, size_t size)
{
    (void)data;
    (void)size;
}

struct prf_span prf_build_id(const void *image)
{
    (void)image;
    return (struct prf_span){0};
}
