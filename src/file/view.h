/* A file's bytes in memory: mapped where that is safe, and otherwise a copy. */
#ifndef PRF_FILE_VIEW_H
#define PRF_FILE_VIEW_H

#include "file/lock.h"

struct prf_view {
    const struct prf_file *file;
    struct prf_span bytes; /* its data is NULL if there was no memory */
    size_t start;          /* their place in the file; zero but for a tail */
    bool mapped;
};

/* Fails only if the file cannot be read. */
int prf_view_open(struct prf_view *view, const struct prf_opened *opened, bool map);
/* The same for a copy of the file from `start` on. */
int prf_view_open_tail(struct prf_view *view, const struct prf_opened *opened, size_t start);
void prf_view_close(struct prf_view *view);

/* To be called on a part of the view before it is changed, and after. */
int prf_view_prepare(const struct prf_view *view, struct prf_span part);
int prf_view_commit(const struct prf_view *view, struct prf_span part);

static inline size_t prf_view_offset(const struct prf_view *view, const uint8_t *place)
{
    return view->start + ((uintptr_t)place - (uintptr_t)view->bytes.data);
}

/* Changes bytes that the file already has. */
int prf_overwrite(const struct prf_file *file, size_t at, struct prf_span bytes);

/* Makes the file longer, with zeros that have their disk space. */
int prf_extend(const struct prf_file *file, uint64_t size, uint64_t new_size);

#endif
