/* The parts of support/host.h that only Linux can serve. */
#include "support/host.h"

void prf_unpoison(const void *data, size_t size)
{
    (void)data, (void)size;
}

void prf_prefault(struct prf_span memory, size_t size)
{
    (void)memory, (void)size;
}

bool prf_find_written_pages(struct prf_span section, const void *image, const void *written,
                            struct prf_span scratch, prf_range_visitor *visit, void *context)
{
    (void)section, (void)image, (void)written, (void)scratch, (void)visit, (void)context;
    return false;
}

#ifndef _WIN32
/* Stock writes none on macOS, and WebAssembly's is in a section that a module cannot read. */
struct prf_span prf_build_id(const void *image)
{
    (void)image;
    return (struct prf_span){0};
}
#endif
