/* The tiny profile that stands in for one that is being appended. It counts nothing. */
#ifndef PRF_STORE_COVER_H
#define PRF_STORE_COVER_H

#include "core/writer.h"

enum { PRF_MAX_COVER_SIZE = 256 };

struct prf_cover {
    struct prf_layout layout;
    uint8_t bytes[PRF_MAX_COVER_SIZE];
    size_t size;
    size_t stretch_at, stretch_size; /* the field that makes it longer */
    uint8_t stretched[8];            /* that field, once the cover is as long as the draft */
};

/* `cover` starts as zeros, and the draft has been planned. */
void prf_make_cover(struct prf_cover *cover, const struct prf_draft *draft);

/* Whether a killed writer left this, or a module with no counters. */
bool prf_is_cover(const struct prf_profile *profile);

#endif
