/* A module is one executable or shared object, seen as the spans of its profile sections. */
#ifndef PRF_CORE_MODULE_H
#define PRF_CORE_MODULE_H

#include "core/area.h"
#include "core/values.h"
#include "format/layout.h"
#include "format/mixture.h"
#include "format/recognise.h"

struct prf_module {
    struct prf_records records;
    struct prf_span linked;     /* the section, for which `records` may stand in: see stand_in.h */
    struct prf_span unpruned;   /* all records, if `records` leaves repeats out */
    const uint8_t *version_map; /* of the section, if it mixes versions */
    struct prf_block *copies;   /* the tables that stand in */
    uint64_t variant;
    struct prf_area area[PRF_AREAS];
    struct prf_gap absorbed[PRF_AREAS]; /* gaps that now count as part of their areas */
    struct prf_span names, vtables, vtable_names, build_id;
    struct prf_span uniform_counters; /* only a GPU's sections have them */
    size_t compiler_nodes_size;       /* of __llvm_prf_vnds, which enters the %m signature */
    struct prf_traits traits;
    bool unverified; /* only its first records have been checked: see prf_glance */
    /* The records differ from the linked ones only in where repeats have their counters, so the
     * profiles of stock and of release 1.0 have the same layout as ours. */
    bool redirected;
    struct prf_values *values;
};

static inline enum prf_part prf_part_of_area(enum prf_area_kind kind)
{
    return kind == PRF_COUNTER_AREA ? PRF_COUNTERS : PRF_BITMAP;
}

/* The format of the record that lies `at` bytes into the section. */
static inline const struct prf_format *prf_linked_format(const struct prf_module *module, size_t at)
{
    return module->version_map ? prf_mapped_format(module->version_map, at)
                               : module->records.format;
}

static inline bool prf_is_temporal(const struct prf_module *module)
{
    return (module->variant & LIBPROFILE_VARIANT_TEMPORAL) != 0;
}

static inline size_t prf_ids_size(const struct prf_module *module)
{
    return module->build_id.size ? sizeof(uint64_t) + prf_round_up(module->build_id.size, 8) : 0;
}

/* The module's records with their repeats, as stock and earlier releases write them. */
static inline struct prf_records prf_unpruned_records(const struct prf_module *module)
{
    struct prf_records records = module->records;
    if (module->unpruned.data) {
        records.data = module->unpruned.data;
        records.size = module->unpruned.size;
        records.count = prf_record_count(records.format, records.size);
    }
    return records;
}

/* The table that a profile of `count` records is to be compared with. */
static inline struct prf_records prf_records_like(const struct prf_module *module, size_t count)
{
    return count > module->records.count ? prf_unpruned_records(module) : module->records;
}

/* Sets the records and the areas, given the variant. */
void prf_module_set_sections(struct prf_module *module, const struct prf_sections *sections,
                             const struct prf_format *format);

/* A module with gaps has two layouts: the ordinary one leaves them out, and live mode's has them.
 * Changes from one to the other, and returns false if they are the same. */
bool prf_module_switch_layout(struct prf_module *module);

/* The header of the module's profile in `format`, without padding. */
void prf_module_describe(const struct prf_module *module, const struct prf_format *format,
                         struct prf_layout *layout);

/* False if `format` has no way to store the module's kind of counters. */
bool prf_module_converts_to(const struct prf_module *module, const struct prf_format *format);

/* How many values stock has room for in this module. */
size_t prf_stock_nodes(const struct prf_module *module);

/* The number that %m expands to. */
uint64_t prf_module_signature(const struct prf_module *module, const struct prf_format *format);

/* What absorbing the gaps has added to that number. */
uint64_t prf_signature_of_gaps(const struct prf_module *module);

void prf_module_reset(const struct prf_module *module);

#endif
