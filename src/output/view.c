#include "output/view.h"

int prf_view_open(struct prf_view *view, const struct prf_opened *opened, enum prf_view_wish wish)
{
    *view = (struct prf_view){.file = &opened->file, .mapped = true};
    const size_t size = (size_t)opened->info.size;
    if (size != opened->info.size)
        return EFBIG;
    if (!size)
        return 0;
    view->whole = wish == PRF_MAPPING_UNLESS_SMALL && size < PRF_OWN_MAPPING;
    /* On a full disk, touching a hole through a mapping is SIGBUS. */
    struct prf_span mapping = {NULL, size};
    if (wish != PRF_COPY && !view->whole &&
        (!opened->info.has_holes || !prf_os_reserve(view->file, 0, size)) &&
        !prf_os_map(view->file, 0, &mapping)) {
        view->bytes = mapping;
        return 0;
    }
    view->mapped = false;
    view->bytes = prf_allocate(size);
    return view->bytes.data ? prf_os_read(view->file, 0, view->bytes.data, size) : ENOMEM;
}

void prf_view_close(struct prf_view *view)
{
    prf_release(&view->bytes);
}

int prf_view_prepare(const struct prf_view *view, struct prf_span part)
{
    return view->mapped && part.size ? prf_os_prepare_stores(part) : 0;
}

int prf_view_commit(const struct prf_view *view, struct prf_span part)
{
    if (view->mapped || view->whole)
        return 0;
    return prf_os_write(view->file, prf_view_offset(view, part.data), part.data, part.size);
}

int prf_view_write_back(const struct prf_view *view)
{
    if (!prf_os_write(view->file, 0, view->bytes.data, view->bytes.size))
        return 0;
    /* A mapping gets past a file size limit, and completes a write that stopped half way. */
    struct prf_span mapping = {NULL, view->bytes.size};
    int error = prf_os_map(view->file, 0, &mapping);
    if (!error && !(error = prf_os_prepare_stores(mapping)))
        prf_copy(mapping.data, view->bytes.data, mapping.size);
    prf_release(&mapping);
    return error;
}

int prf_extend(const struct prf_file *file, uint64_t size, uint64_t new_size)
{
    const int error = prf_os_reserve(file, size, new_size - size);
    return error == ENOTSUP ? prf_os_write(file, size, NULL, (size_t)(new_size - size)) : error;
}
