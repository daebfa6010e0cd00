/* Call targets and vtables are recorded as addresses, which differ from run to run. This carries
 * them from one load of a module to another. */
#ifndef PRF_CORE_ADDRESSES_H
#define PRF_CORE_ADDRESSES_H

#include "core/profile.h"

/* Where one load of a module had its functions and vtables. */
struct prf_load {
    const uint8_t *functions; /* the first record's field */
    uint32_t record_size, count;
    struct prf_span vtables;
    uintptr_t names;
    struct prf_span build_id;
    uintptr_t code_begin, code_end; /* some of the module, around its code; zero if unknown */
};

struct prf_address_map {
    struct prf_load from, to;
    uintptr_t slide; /* what most functions moved by */
    bool same_binary, surveyed;
    uintptr_t lowest, highest; /* among those, before the move */
    struct prf_span strays;    /* a hash table of the others, such as another module's copies */
};

/* With the records that a profile of that many has. */
struct prf_load prf_load_of_module(const struct prf_module *module, size_t record_count);
struct prf_load prf_load_of_profile(const struct prf_profile *profile);

/* The two loads have the same records. */
void prf_address_map_init(struct prf_address_map *map, struct prf_load from, struct prf_load to);
void prf_address_map_free(struct prf_address_map *map);

/* Moves `*value`. False, and no change, for an address outside the module. */
bool prf_address_map_apply(struct prf_address_map *map, uint32_t kind, uint64_t *value);

#endif
