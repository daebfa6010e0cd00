/* A file's bytes in memory: mapped where that is safe, and otherwise a copy. */
#ifndef PRF_OUTPUT_VIEW_H
#define PRF_OUTPUT_VIEW_H

#include "output/locking.h"

struct prf_view {
    const struct prf_file *file;
    struct prf_span bytes;
    bool mapped;
    bool whole; /* a copy that is committed all at once, by prf_view_write_back */
};

enum prf_view_wish {
    PRF_COPY,
    PRF_MAPPING,
    /* Reading and writing less than a page costs a fraction of mapping it. */
    PRF_MAPPING_UNLESS_SMALL
};

int prf_view_open(struct prf_view *view, const struct prf_opened *opened, enum prf_view_wish wish);
void prf_view_close(struct prf_view *view);

/* To be called on a part of the view before it is changed, and after. */
int prf_view_prepare(const struct prf_view *view, struct prf_span part);
int prf_view_commit(const struct prf_view *view, struct prf_span part);
int prf_view_write_back(const struct prf_view *view);

static inline size_t prf_view_offset(const struct prf_view *view, const uint8_t *place)
{
    return (size_t)(place - view->bytes.data);
}

/* Makes the file longer, with zeros that have their disk space. */
int prf_extend(const struct prf_file *file, uint64_t size, uint64_t new_size);

#endif
