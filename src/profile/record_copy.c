/* Makes a corrected copy of a module's records, if it mixes raw versions or has duplicates: records
 * of one function, from several objects, that share its counters. */
#include "profile/profile.h"

/* Live mode may later include the gaps in the profile, so a copy keeps the sections' offsets. */
static struct prf_records without_gaps(struct prf_records records)
{
    records.counters_gap = records.bitmap_gap = (struct prf_gap){0};
    return records;
}

static void store_record(const struct prf_records *table, size_t index,
                         const struct prf_record *record, const uintptr_t *heads)
{
    uint8_t *const bytes = prf_record_bytes(table, index);
    prf_record_encode(table, index, record, bytes);
    prf_store_address(bytes + table->format->record.values, (uintptr_t)heads);
}

PRF_OWN_FRAME bool prf_copy_records(struct prf_module *module)
{
    const struct prf_sections sections = {.records = module->linked,
                                          .counters.data = module->array[PRF_COUNTER_ARRAY].data,
                                          .bitmap.data = module->array[PRF_BITMAP_ARRAY].data};
    struct prf_records table = module->records;
    table.count = 0;
    for (size_t at = 0; (at = prf_skip_padding(module->linked, at)) < module->linked.size;
         at += prf_linked_format(module, at)->record.size)
        table.count++;
    table.size = table.count * table.format->record.size;
    table.data = prf_blocks_add(&module->copies, table.size).data;
    if (!table.data)
        return false;
    bool has_sites = false;
    for (size_t i = 0, at = 0; i < table.count; i++) {
        at = prf_skip_padding(module->linked, at);
        const struct prf_records lone =
            prf_lone_record(&sections, at, prf_linked_format(module, at));
        const struct prf_record record = prf_record_as(&lone, 0, lone.format);
        /* The hooks see only the linked record, so allocate the site pointers now to share them. */
        const bool needs_heads = prf_record_sites(&record) != 0;
        const uintptr_t *const heads =
            needs_heads ? prf_values_heads(module->values, lone.format, lone.data) : NULL;
        store_record(&table, i, &record, heads);
        if (needs_heads && !heads)
            return false;
        has_sites |= needs_heads;
        at += lone.format->record.size;
    }
    module->records = table;
    module->traits = (struct prf_traits){.has_sites = has_sites};
    return true;
}

/* An entry of the owner table, which has one for each counter. CLAIMED: some function has it.
 * FIRST: it is the first counter of the record whose index is in the bits above these. */
enum { CLAIMED = 1, FIRST = 2, CLAIM_BITS = 2 };

struct owners {
    struct prf_records records; /* without gaps */
    size_t counter_size, counter_count;
    uint32_t *claims;
    bool first_wins;
};

/* Whether the counters lie in the order of the records, with nothing between them. With LTO or
 * shuffled sections they do not. */
static bool is_in_link_order(const struct owners *owners, const struct prf_array *counters)
{
    size_t place = 0;
    for (size_t i = 0; i < owners->records.count; i++) {
        const struct prf_record record = prf_record_at(&owners->records, i);
        if (prf_close_gap(counters->gap, record.counters_at) > place)
            return false;
        place += record.counter_count * owners->counter_size;
    }
    return place == counters->size;
}

/* Whether record `index` shares an earlier one's counters. Two weak definitions may differ, and
 * then the linker is known to have chosen the first only if the objects are in link order. */
static bool is_duplicate(const struct owners *owners, size_t index, const struct prf_record *record)
{
    const uint32_t claim = owners->claims[record->counters_at / owners->counter_size];
    if (!(claim & FIRST) || claim >> CLAIM_BITS >= index)
        return false;
    const struct prf_record first =
        prf_record_as(&owners->records, claim >> CLAIM_BITS, owners->records.format);
    return first.name_hash == record->name_hash &&
           (owners->first_wins || prf_same_function(&first, record));
}

static void claim_range(const struct owners *owners, size_t at, size_t size)
{
    for (size_t i = at / owners->counter_size; i * owners->counter_size < at + size; i++)
        owners->claims[i] |= CLAIMED;
}

/* Fills the owner table. Returns the size of the counters of the largest duplicate. */
PRF_OWN_FRAME static size_t find_owners(const struct owners *owners, struct prf_gap gap)
{
    size_t largest = 0;
    claim_range(owners, gap.at, gap.size);
    for (size_t i = 0; i < owners->records.count; i++) {
        const struct prf_record record = prf_record_at(&owners->records, i);
        const size_t size = record.counter_count * owners->counter_size;
        if (record.counters_at + size > owners->counter_count * owners->counter_size)
            return 0;
        if (is_duplicate(owners, i, &record)) {
            largest = prf_max(largest, size);
            continue;
        }
        uint32_t *const claim = &owners->claims[record.counters_at / owners->counter_size];
        if (!(*claim & FIRST))
            *claim = (uint32_t)i << CLAIM_BITS | FIRST;
        claim_range(owners, record.counters_at, size);
    }
    return largest;
}

/* Linkers keep the counters of a definition that they pass over, and no code refers to those.
 * Returns where `size` bytes of them start, or SIZE_MAX. */
static size_t find_unused(const struct owners *owners, const struct prf_array *counters,
                          size_t size)
{
    for (size_t i = 0, found = 0; i < owners->counter_count; i++) {
        const size_t at = i * owners->counter_size;
        const bool unused =
            !owners->claims[i] && prf_is_filled(counters->data + at, owners->counter_size,
                                                prf_uncounted_byte(counters->rule));
        found = unused ? found + owners->counter_size : 0;
        if (found == size)
            return at + owners->counter_size - size;
    }
    return SIZE_MAX;
}

/* The site pointers of a duplicate; NULL if it shares those of the function's first record. */
static const uintptr_t *own_heads(const struct owners *owners, size_t index, size_t counters_at)
{
    const struct prf_records *const all = &owners->records;
    const size_t first = owners->claims[counters_at / owners->counter_size] >> CLAIM_BITS;
    const uintptr_t *const heads = prf_site_heads(all->format, prf_record_bytes(all, index));
    return heads == prf_site_heads(all->format, prf_record_bytes(all, first)) ? NULL : heads;
}

/* Points each duplicate at counters that never run. That keeps the profile's layout, so stock can
 * still add to the pool. */
PRF_OWN_FRAME static void move_duplicates(const struct owners *owners, size_t unused_at)
{
    const struct prf_records *const table = &owners->records;
    for (size_t i = 0; i < table->count; i++) {
        struct prf_record record = prf_record_as(table, i, table->format);
        if (!is_duplicate(owners, i, &record))
            continue;
        const uintptr_t *const heads = own_heads(owners, i, record.counters_at);
        record.counters_at = unused_at;
        store_record(table, i, &record, heads);
    }
}

/* With LTO and in WebAssembly there are no unused counters, so duplicates are dropped. If one has
 * value sites, as only in WebAssembly, our value data then differs from stock's, and the two cannot
 * share a pool. */
PRF_OWN_FRAME static void prune_duplicates(struct owners *owners, struct prf_module *module)
{
    const struct prf_records *const all = &owners->records;
    struct prf_records table = *all;
    table.data = prf_blocks_add(&module->copies, all->count * all->format->record.size).data;
    table.count = 0;
    owners->first_wins = false;
    bool keeps_sites = true;
    for (size_t i = 0; table.data && i < all->count; i++) {
        const struct prf_record record = prf_record_as(all, i, all->format);
        const bool has_sites = prf_record_sites(&record) != 0;
        if (is_duplicate(owners, i, &record) &&
            !(has_sites && own_heads(owners, i, record.counters_at))) {
            keeps_sites &= !has_sites;
            continue;
        }
        const uintptr_t *const heads =
            has_sites ? prf_values_heads(module->values, all->format, prf_record_bytes(all, i))
                      : NULL;
        if (has_sites && !heads)
            return;
        store_record(&table, table.count++, &record, heads);
    }
    if (!table.data || table.count == all->count)
        return;
    if (keeps_sites)
        module->unpruned = (struct prf_span){all->data, all->size};
    module->records.data = table.data;
    module->records.count = table.count;
    module->records.size = table.count * table.format->record.size;
}

void prf_unshare_counters(struct prf_module *module)
{
    const struct prf_array *const counters = &module->array[PRF_COUNTER_ARRAY];
    if (module->traits.in_order || module->records.count > UINT32_MAX >> CLAIM_BITS)
        return;
    struct owners owners = {.records = without_gaps(module->records),
                            .counter_size = prf_counter_size(module->variant)};
    owners.counter_count = (counters->size + counters->gap.size) / owners.counter_size;
    struct prf_span memory = prf_allocate((owners.counter_count + 1) * sizeof *owners.claims);
    owners.claims = (uint32_t *)(void *)memory.data;
    owners.first_wins = is_in_link_order(&owners, counters);
    const size_t largest = memory.data ? find_owners(&owners, counters->gap) : 0;
    const size_t unused_at = largest ? find_unused(&owners, counters, largest) : SIZE_MAX;
    if (largest && unused_at == SIZE_MAX) {
        prune_duplicates(&owners, module);
    } else if (largest && (module->version_map || prf_copy_records(module))) {
        owners.records = without_gaps(module->records);
        move_duplicates(&owners, unused_at);
        module->has_moved_duplicates = !module->version_map;
    }
    prf_release(&memory);
}

bool prf_next_correction(const struct prf_module *module, const struct prf_records *written,
                         size_t *index, struct prf_correction *correction)
{
    while (module->has_moved_duplicates && *index < written->count) {
        const size_t i = (*index)++;
        const size_t distance =
            prf_record_at(&module->records, i).counters_at - prf_record_at(written, i).counters_at;
        if (distance) {
            correction->at = i * written->format->record.size + PRF_RECORD_COUNTERS;
            correction->value = prf_load_address(written->data + correction->at) + distance;
            return true;
        }
    }
    return false;
}
