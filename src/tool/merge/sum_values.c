/* Adding value data. Addresses differ from run to run, so each is turned into the name that
 * llvm-profdata would give it. */
#include "tool/merge/sum.h"

#include "format/records.h"

#include <stdlib.h>

struct vtable {
    uint64_t name, address, size;
};

/* What lay where in one run. */
struct places {
    struct index target_at; /* the addresses that were called, which are few */
    uint64_t *target_names;
    size_t target_count;
    struct vtable *vtables; /* by address */
    size_t vtable_count;
};

static void note_targets(struct places *places, const struct prf_site *site)
{
    for (const uint8_t *pair = site->pairs; pair < site->end; pair += PRF_PAIR_SIZE)
        if (index_find(&places->target_at, prf_pair_value(pair)) == NOWHERE) {
            index_add(&places->target_at, prf_pair_value(pair), places->target_count);
            *APPEND(places->target_names, places->target_count) = 0;
        }
}

static void name_targets(struct places *places, const struct prf_records *records)
{
    for (size_t i = 0; places->target_count && i < records->count; i++) {
        const struct prf_record record = prf_record_at(records, i);
        const size_t place =
            record.function ? index_find(&places->target_at, record.function) : NOWHERE;
        if (place < places->target_count && !places->target_names[place])
            places->target_names[place] = record.name_hash;
    }
}

static uint64_t function_name(const struct places *places, uint64_t address)
{
    const size_t place = index_find(&places->target_at, address);
    return place < places->target_count ? places->target_names[place] : 0;
}

static int compare_vtables(const void *a, const void *b)
{
    const struct vtable *const one = a, *const other = b;
    return (one->address > other->address) - (one->address < other->address);
}

/* An object points somewhere into its vtable, not at the start. */
static int compare_with_vtable(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct vtable *const vtable = element;
    return address < vtable->address ? -1 : address - vtable->address >= vtable->size;
}

static void list_vtables(struct places *places, struct prf_span part)
{
    places->vtables = allocate(part.size / sizeof(prf_vtable), sizeof *places->vtables);
    for (const uint8_t *at = part.data; at < part.data + part.size; at += sizeof(prf_vtable)) {
        const struct vtable vtable = {prf_load_u64(at),
                                      prf_load_address(at + offsetof(prf_vtable, address)),
                                      prf_load_u32(at + offsetof(prf_vtable, size))};
        if (vtable.address)
            places->vtables[places->vtable_count++] = vtable;
    }
    qsort(places->vtables, places->vtable_count, sizeof *places->vtables, compare_vtables);
}

static uint64_t vtable_name(const struct places *places, uint64_t address)
{
    const struct vtable *const vtable = bsearch(&address, places->vtables, places->vtable_count,
                                                sizeof *vtable, compare_with_vtable);
    return vtable ? vtable->name : 0;
}

/* A site can have several targets without a name. llvm-profdata keeps them apart, and adds the
 * first of one profile to the first of the next; so each entry is met only once. */
static void add_value(struct sum_site *site, uint64_t value, uint64_t count)
{
    for (size_t i = 0; i < site->count; i++) {
        struct sum_value *const entry = &site->values[i];
        if (entry->value != value || entry->met)
            continue;
        if (__builtin_add_overflow(entry->count, count, &entry->count))
            entry->count = UINT64_MAX;
        entry->met = true;
        return;
    }
    *APPEND(site->values, site->count) = (struct sum_value){value, count, true};
}

static void add_site(struct sum_site *ours, const struct prf_site *theirs,
                     const struct places *places)
{
    for (const uint8_t *pair = theirs->pairs; pair < theirs->end; pair += PRF_PAIR_SIZE) {
        uint64_t value = prf_pair_value(pair);
        if (theirs->kind == LIBPROFILE_CALL_TARGETS)
            value = function_name(places, value);
        else if (theirs->kind == LIBPROFILE_VTABLES)
            value = vtable_name(places, value);
        add_value(ours, value, prf_pair_count(pair));
    }
    for (size_t i = 0; i < ours->count; i++)
        ours->values[i].met = false;
}

void sum_add_values(struct sum_module *module, const struct prf_profile *profile)
{
    struct places places = {0};
    struct meeting {
        struct sum_site *ours;
        struct prf_site theirs;
    } *busy = NULL;
    size_t busy_count = 0;
    uint8_t *block = profile->value_data.data;
    for (size_t i = 0; i < module->route.block_count; i++, block += prf_block_size(block)) {
        struct sum_site *ours = &module->sites[module->route.first_sites[i]];
        for (struct prf_site site = prf_site_cursor(block); prf_next_site(&site); ours++) {
            if (!*site.length)
                continue;
            *APPEND(busy, busy_count) = (struct meeting){ours, site};
            if (site.kind == LIBPROFILE_CALL_TARGETS)
                note_targets(&places, &site);
        }
    }
    name_targets(&places, &profile->records);
    list_vtables(&places, prf_profile_part(profile, PRF_VTABLES));
    for (size_t i = 0; i < busy_count; i++)
        add_site(busy[i].ours, &busy[i].theirs, &places);
    free(busy);
    index_free(&places.target_at);
    free(places.target_names);
    free(places.vtables);
}
