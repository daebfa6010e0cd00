/* The functions that ran, for sparse profiles. */
#ifndef PRF_CORE_SUBSET_H
#define PRF_CORE_SUBSET_H

#include "core/profile.h"

struct prf_subset {
    uint32_t *indices; /* of records, ascending */
    size_t count;
    struct prf_span memory;
    struct prf_span guide; /* if set, the record in which each line of counters starts */
};

/* A function's share of an area. */
static inline struct prf_range prf_range_of(const struct prf_module *module,
                                            const struct prf_record *record,
                                            enum prf_area_kind kind)
{
    if (kind == PRF_BITMAP_AREA)
        return (struct prf_range){record->bitmap_at, record->bitmap_size};
    return (struct prf_range){record->counters_at,
                              record->counter_count * prf_counter_size(module->variant)};
}

/* Reads all records once, so that many subsets can be listed without a search. */
void prf_subset_expect_many(struct prf_subset *subset, const struct prf_module *module);

/* Lists the functions that have a count in `area`. False if there is no list to be had. The subset
 * is all zeros, or an earlier one of this module. */
bool prf_subset_that_ran(struct prf_subset *subset, const struct prf_module *module,
                         const struct prf_area *area);
void prf_subset_free(struct prf_subset *subset);

/* Whether a checked, sparse profile of this module's has every function of `subset`. */
bool prf_subset_fits(const struct prf_subset *subset, const struct prf_module *module,
                     const struct prf_profile *profile);

/* Merges the counts of `subset` into a profile that it fits. */
void prf_subset_merge_out(const struct prf_subset *subset, const struct prf_module *module,
                          const struct prf_area *area, const struct prf_profile *profile);

#endif
