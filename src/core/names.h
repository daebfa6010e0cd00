/* A module's names one by one, for profiles that hold only a few of its functions. */
#ifndef PRF_CORE_NAMES_H
#define PRF_CORE_NAMES_H

#include "core/list.h"
#include "core/subset.h"

/* All zeros is an index that is yet to be made. */
struct prf_names {
    struct prf_span text, table;
};

/* The name of the function with this hash. Empty if there is none, or no memory. The first call
 * unpacks all of the module's names. */
struct prf_span prf_name_of(struct prf_names *names, const struct prf_module *module,
                            uint64_t hash);
void prf_names_free(struct prf_names *names);

/* Builds a names section in an empty list: each name in turn, and then the end, which gives it. */
bool prf_section_add_name(struct prf_list *section, struct prf_span name);
struct prf_span prf_section_end(const struct prf_list *section);

/* The section for a subset, in `section`; or else, which is never wrong, the module's own. */
struct prf_span prf_trim_names(struct prf_names *names, const struct prf_module *module,
                               const struct prf_subset *subset, struct prf_list *section);

#endif
