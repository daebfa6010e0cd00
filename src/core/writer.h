/* The one writer, for every sink and every raw version. */
#ifndef PRF_CORE_WRITER_H
#define PRF_CORE_WRITER_H

#include "core/module.h"
#include "core/subset.h"
#include "core/tally.h"

struct prf_sink {
    /* Takes the next `size` bytes, which are zeros if `data` is NULL. False stops the write. */
    bool (*put)(struct prf_sink *sink, const void *data, size_t size);
};

/* A profile that is about to be written. */
struct prf_draft {
    const struct prf_module *module;
    const struct prf_format *format;
    const struct prf_area *area;     /* the counts: the module's own areas, or stand-ins */
    uint32_t moment;                 /* values first seen after it are left out */
    const struct prf_tally *tally;   /* if set, these values rather than the module's */
    const struct prf_subset *subset; /* if set, only these functions */
    struct prf_span names;           /* the module's, or those of the subset alone */
    size_t page_size, start;         /* if set, pad for mapping at this place in a file */

    /* Set by prf_plan. */
    struct prf_layout layout;
    size_t size;
};

/* A draft of the whole module as it is now. */
struct prf_draft prf_draft(const struct prf_module *module, const struct prf_format *format);

/* The same, for a draft that is not on the stack. */
void prf_draft_in(struct prf_draft *draft, const struct prf_module *module,
                  const struct prf_format *format);

/* Fixes the layout and the size, which the write then keeps to exactly. */
void prf_plan(struct prf_draft *draft);

bool prf_write(const struct prf_draft *draft, struct prf_sink *sink);

/* `memory` has room for the planned size. */
void prf_write_to_memory(const struct prf_draft *draft, void *memory);

#endif
