/* Stepping through the profiles of a file, and telling what each is. Nothing is changed. */
#ifndef PRF_STORE_SCAN_H
#define PRF_STORE_SCAN_H

#include "core/profile.h"

enum prf_finding { PRF_DAMAGED, PRF_UNEXAMINED, PRF_FOREIGN, PRF_OWN, PRF_OWN_SPARSE };

/* Opens the profile at `at`. False if there is none. */
bool prf_scan_open(struct prf_profile *profile, struct prf_span file, size_t at);

/* Checks all of an opened profile. If `sealed`, it has the module's sizes, and its records and
 * names are taken to be the module's. With `trims`, a sparse one need not have all its names. */
enum prf_finding prf_scan_examine(struct prf_profile *profile, const struct prf_module *module,
                                  bool in_pool, bool sealed, bool trims);

/* Where the next profile starts, or the file ends. Value data that was not examined is skipped. */
size_t prf_scan_next(struct prf_profile *profile, struct prf_span file, bool examined);

/* Whether the counters and the bitmap of the profile at `at` have pages to themselves. */
bool prf_is_slot(const struct prf_layout *layout, size_t at, size_t page_size);

/* Whether a process might have a part of the file mapped. */
bool prf_may_have_slot(struct prf_span file, size_t page_size);

/* A number for a names section, from its size and its first bytes. It tells most profiles apart. */
enum { PRF_NAMES_SAMPLE = 256 };
uint64_t prf_fingerprint(struct prf_span names);

#endif
