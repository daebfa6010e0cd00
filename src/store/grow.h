/* Making a profile's value data longer, in place, so that a kill at any moment leaves the old
 * data or the new. Live counters may be mapped from the file, so it cannot be replaced.
 *
 * The tail of the profile, from the names on, is written again further along, hidden as slack of
 * the last value block. Raising the padding before the names switches to that copy in one store.
 * The same steps then bring the tail back to where it belongs. */
#ifndef PRF_STORE_GROW_H
#define PRF_STORE_GROW_H

#include "core/tally.h"
#include "file/view.h"

struct prf_growth {
    const struct prf_view *view;
    struct prf_span memory, values; /* the new value data */
    struct prf_span padding;        /* the header field, in the view */
    uint64_t old_padding;
    size_t names_at, values_at, copy_at, end; /* file offsets */
};

/* How far past the profile's header the file must be free, to add `pairs` pairs. */
size_t prf_growth_reach(const struct prf_profile *profile, size_t pairs);

/* Writes the hidden copy, with the tally added. After a failure the file reads as before. */
int prf_growth_prepare(struct prf_growth *growth, const struct prf_view *view,
                       const struct prf_profile *profile, const struct prf_tally *tally,
                       size_t pairs, size_t limit);

/* Switches to the copy in the view. The caller commits `growth->padding`. */
void prf_growth_switch(const struct prf_growth *growth);

/* Moves the tail back if `switched`, and frees the memory. A failure only wastes disk space. */
void prf_growth_finish(struct prf_growth *growth, bool switched);

#endif
