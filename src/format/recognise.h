/* Which raw version a module was compiled for. Coverage builds do not say. */
#ifndef PRF_FORMAT_RECOGNISE_H
#define PRF_FORMAT_RECOGNISE_H

#include "format/records.h"

/* A module's sections, sized as in a profile: without their gaps. */
struct prf_sections {
    struct prf_span records, counters, bitmap;
    struct prf_gap counters_gap, bitmap_gap;
    uintptr_t records_moved; /* if the records are a copy: by how much */
};

/* Bit N stands for version N. */
typedef uint32_t prf_version_set;

static inline bool prf_set_has(prf_version_set set, const struct prf_format *format)
{
    return format && set >> format->version & 1;
}

/* The records of `sections`, supposing that they are in `format`. */
struct prf_records prf_records_of(const struct prf_sections *sections,
                                  const struct prf_format *format);

/* What the walk over the records learns along the way. False is always safe for `in_order`. */
struct prf_traits {
    bool has_sites, in_order;
};

/* The versions that the sections' structure allows. A nonzero `version_word`, which is the
 * compiler's own statement, is the only one tried. */
prf_version_set prf_versions_by_structure(const struct prf_sections *sections,
                                          uint64_t version_word, struct prf_traits *traits);

/* The versions that the compilers named in a .comment section write. Objects that are not
 * instrumented are named too, in an order that depends on the linker. Prebuilt ones are as a rule
 * older than the program's own, so the newest of these is the one to believe. */
prf_version_set prf_versions_in_comment(struct prf_span comment);

/* NULL for the empty set. */
const struct prf_format *prf_newest_format(prf_version_set versions);

/* The candidate that most compilers in use write. */
const struct prf_format *prf_likeliest_format(prf_version_set candidates);

#endif
