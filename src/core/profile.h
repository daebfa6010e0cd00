/* Reading a profile that may be damaged, cut short or somebody else's. Nothing here writes. */
#ifndef PRF_CORE_PROFILE_H
#define PRF_CORE_PROFILE_H

#include "core/module.h"

#include <libprofile/libprofile.h>

struct prf_profile {
    struct prf_span bytes; /* from the header to the end of the buffer or file */
    struct prf_layout layout;
    struct prf_records records;
    struct prf_span build_id;
    struct prf_span value_data; /* empty until it has been checked */
};

static inline struct prf_span prf_profile_part(const struct prf_profile *profile,
                                               enum prf_part part)
{
    return (struct prf_span){profile->bytes.data + profile->layout.part[part].at,
                             profile->layout.part[part].size};
}

/* Reads the header, and checks that every part but the value data lies within `bytes`. */
enum libprofile_status prf_profile_open(struct prf_profile *profile, struct prf_span bytes);

/* Checks the value data against `records`, and notes where it lies. They are the profile's own, or
 * the same ones in its module. */
enum libprofile_status prf_profile_check_values(struct prf_profile *profile,
                                                const struct prf_records *records);

/* No run counts to 2^56, and recent readers refuse a whole file for one such counter. */
bool prf_counts_are_possible(struct prf_span counters);
/* The same for a `range` of a profile's counters, which may reach past their end. */
bool prf_profile_counts_are_possible(const struct prf_profile *profile, struct prf_range range);

/* The names that one object adds to a module's. */
struct prf_name_piece {
    struct prf_span stored;
    size_t plain_size;
    bool compressed;
};

/* Takes the next piece, which may be empty, off `names`. False if they are damaged. */
bool prf_take_names(struct prf_span *names, struct prf_name_piece *piece);

/* Checks all that can be checked of a profile whose module is not at hand. */
enum libprofile_status prf_profile_check_alone(struct prf_profile *profile);

/* Records from the very same binary differ only in the addresses that they hold. `a` is a
 * profile's. */
bool prf_records_are_identical(const struct prf_records *a, const struct prf_records *b,
                               bool has_bitmap);

/* How far a profile agrees with a module. Each level includes those before it. */
enum prf_likeness {
    PRF_OTHER_MODE,
    PRF_SAME_MODE,
    PRF_SAME_SIZES,
    PRF_SAME_RECORDS,
    PRF_SAME_MODULE
};

/* Looks no further than it takes to find `enough`. Any raw version may be the module's. */
enum prf_likeness prf_profile_likeness(const struct prf_profile *profile,
                                       const struct prf_module *module, enum prf_likeness enough);

/* All the checks that must pass before a buffer is merged into `module`. */
enum libprofile_status prf_profile_check_buffer(struct prf_profile *profile, struct prf_span bytes,
                                                const struct prf_module *module);

#endif
