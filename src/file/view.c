/* Gives access to a file's bytes, by a mapping or a copy, and writes changes back. */
#include "file/file.h"

int prf_view_open_tail(struct prf_view *view, const struct prf_opened *opened, size_t start)
{
    const size_t size = (size_t)opened->info.size - start;
    *view = (struct prf_view){&opened->file, {prf_allocate(size).data, size}, start, false};
    return view->bytes.data ? prf_os_read(view->file, start, view->bytes.data, size) : 0;
}

int prf_view_open(struct prf_view *view, const struct prf_opened *opened, bool map)
{
    const size_t size = (size_t)opened->info.size;
    *view = (struct prf_view){.file = &opened->file, .bytes.size = size};
    if (!size || size != opened->info.size || opened->file.write_only)
        return 0;
    /* On a full disk, touching a hole through a mapping is SIGBUS. */
    view->mapped = map && (!opened->info.has_holes || prf_os_reserve(view->file, 0, size)) &&
                   !prf_os_map(view->file, 0, &view->bytes);
    return view->mapped ? 0 : prf_view_open_tail(view, opened, 0);
}

int prf_view_prepare(const struct prf_view *view, struct prf_span part)
{
    return !view->mapped || !part.size || prf_os_can_store(part) ? 0 : ENOSPC;
}

int prf_view_commit(const struct prf_view *view, struct prf_span part)
{
    return view->mapped ? 0 : prf_overwrite(view->file, prf_view_offset(view, part.data), part);
}

int prf_overwrite(const struct prf_file *file, size_t at, struct prf_span bytes)
{
    int error = prf_os_write(file, at, bytes.data, bytes.size);
    if (!error)
        return 0;
    /* A mapping gets past a file size limit, and completes a write that stopped half way. */
    const size_t lead = at % prf_os_page_size();
    struct prf_span mapping = {NULL, lead + bytes.size};
    if (!prf_os_map(file, at - lead, &mapping) && prf_os_can_store(prf_span_from(mapping, lead))) {
        prf_copy(mapping.data + lead, bytes.data, bytes.size);
        error = 0;
    }
    prf_release(&mapping);
    return error;
}

int prf_extend(const struct prf_file *file, uint64_t size, uint64_t new_size)
{
    return prf_os_reserve(file, size, new_size - size)
               ? 0
               : prf_os_write(file, size, NULL, (size_t)(new_size - size));
}
