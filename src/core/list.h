/* Bytes that are only ever added to, in memory that moves as it grows. */
#ifndef PRF_CORE_LIST_H
#define PRF_CORE_LIST_H

#include "format/bytes.h"

/* All zeros is an empty list. Release `memory` to be rid of it. */
struct prf_list {
    struct prf_span memory;
    size_t size;
};

/* False, and no change, if there is no memory. */
bool prf_list_add(struct prf_list *list, const void *data, size_t size);

#endif
