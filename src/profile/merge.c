#include "profile/profile.h"

static void merge_block(const struct prf_module *module, struct prf_address_map *map,
                        uint8_t *record, uint8_t *block)
{
    uint32_t number = 0;
    for (struct prf_site site = prf_before_sites(block); prf_next_site(&site); number++) {
        for (const uint8_t *pair = site.pairs; pair < site.end; pair += PRF_PAIR_SIZE) {
            uint64_t value = prf_pair_value(pair);
            /* Another run's outside address could be one of our functions now. */
            if (!prf_address_map_apply(map, site.kind, &value) && map->slide)
                value = 0;
            prf_values_add(module->values, module->records.format, record, number, value,
                           prf_pair_count(pair));
        }
    }
}

static void merge_values(const struct prf_module *module, const struct prf_profile *profile)
{
    struct prf_address_map map;
    prf_address_map_init(&map, prf_load_of_profile(profile),
                         prf_load_of_module(module, profile->records.count));
    const struct prf_records own = prf_records_like(module, profile->records.count);
    uint8_t *block = profile->value_data.data;
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct prf_record record = prf_record_at(&profile->records, i);
        if (!prf_record_sites(&record))
            continue;
        /* Another runtime's repeat of a record repeats its values too. */
        if (record.counters_at == prf_record_at(&own, i).counters_at)
            merge_block(module, &map, prf_record_bytes(&own, i), block);
        block += prf_block_size(block);
    }
    prf_address_map_free(&map);
}

void prf_merge_into_module(const struct prf_module *module, const struct prf_profile *profile)
{
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_span part = prf_profile_part(profile, prf_part_of_array(kind));
        if (part.size)
            prf_array_merge_in(&module->array[kind], part.data);
    }
    if (profile->value_data.size)
        merge_values(module, profile);
}

/* A first-call order is not a count. Blanking the old one lets the merge put ours in its place. */
static void make_way_for_timestamps(const struct prf_module *module,
                                    const struct prf_array *counters, uint8_t *into)
{
    for (size_t i = 0; i < module->records.count; i++) {
        const size_t at = prf_record_at(&module->records, i).counters_at;
        if (at + 8 <= counters->size && !prf_array_is_uncounted(counters, at, 8))
            prf_fill(into + at, prf_uncounted_byte(counters->rule), 8);
    }
}

void prf_merge_into_profile(const struct prf_module *module, const struct prf_array *array,
                            const struct prf_profile *profile)
{
    if (prf_is_temporal(module))
        make_way_for_timestamps(module, &array[PRF_COUNTER_ARRAY],
                                prf_profile_part(profile, PRF_COUNTERS).data);
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_span part = prf_profile_part(profile, prf_part_of_array(kind));
        prf_array_merge_out(&array[kind], 0, part.size, part.data);
    }
}

static void take_record(struct prf_value_list *value_list, struct prf_values *values,
                        const uintptr_t *heads, const struct prf_record *record, size_t block,
                        uint32_t sequence)
{
    size_t site = 0;
    for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++)
        for (uint32_t index = 0; index < record->sites[kind]; index++, site++)
            PRF_FOR_EACH_NODE (node, values, heads, site, sequence)
                value_list->entries[value_list->count++] = (struct prf_value_entry){
                    prf_site_key(block, kind, index), node->value, 0, node->count, false};
}

bool prf_value_list_take(struct prf_value_list *value_list, const struct prf_module *module,
                         const struct prf_format *format)
{
    const struct prf_records records = module->records;
    const uint32_t sequence = prf_values_now(module->values);
    if (!prf_value_list_reserve(value_list, sequence))
        return false;
    for (size_t i = 0, block = 0; value_list->count < sequence && i < records.count; i++) {
        struct prf_record record = prf_record_at(&records, i);
        prf_record_narrow(&record, format);
        if (!prf_record_sites(&record))
            continue;
        const uintptr_t *const heads =
            prf_site_heads(records.format, prf_record_bytes(&records, i));
        if (!prf_are_untouched(heads, prf_record_sites(&record))) {
            const struct prf_record touched = record;
            take_record(value_list, module->values, heads, &touched, block, sequence);
        }
        block++;
    }
    return true;
}

void prf_value_list_translate(struct prf_value_list *value_list, const struct prf_module *module,
                              const struct prf_profile *profile)
{
    struct prf_address_map map = {0};
    if (profile && value_list->count)
        prf_address_map_init(&map, prf_load_of_module(module, profile->records.count),
                             prf_load_of_profile(profile));
    for (size_t i = 0; i < value_list->count; i++) {
        struct prf_value_entry *const entry = &value_list->entries[i];
        entry->stored = entry->value;
        entry->outside =
            profile && !prf_address_map_apply(&map, (uint16_t)(entry->site >> 16), &entry->stored);
    }
    prf_address_map_free(&map);
}

static uint8_t *find_pair(const struct prf_site *site, uint64_t value)
{
    for (uint8_t *pair = site->pairs; pair < site->end; pair += PRF_PAIR_SIZE)
        if (prf_pair_value(pair) == value)
            return pair;
    return NULL;
}

/* Readers cannot name an outside address, and it differs in every run. Filing the new ones under
 * zero keeps a pool from growing for ever. */
static uint64_t value_at(const struct prf_site *site, const struct prf_value_entry *entry)
{
    return entry->outside && !find_pair(site, entry->stored) ? 0 : entry->stored;
}

static bool has_block(const struct prf_entries *rest, size_t block)
{
    return rest->next != rest->end && prf_block_of(rest->next) == block;
}

/* Whether `entry` is the first of a site's entries with a value that has no pair. */
static bool needs_pair(const struct prf_site *site, struct prf_entries entries,
                       const struct prf_value_entry *entry)
{
    const uint64_t value = value_at(site, entry);
    if (find_pair(site, value))
        return false;
    while (value_at(site, entries.next) != value)
        entries.next++;
    return entries.next == entry;
}

/* A cursor over the sites that a tally has entries for. */
struct site_cursor {
    struct prf_entries rest, entries;
    struct prf_site site;
    uint8_t *block;
    size_t number;
};

static struct site_cursor cursor_for(const struct prf_value_list *value_list,
                                     struct prf_span value_data)
{
    struct site_cursor site_cursor = {.rest = prf_entries_of(value_list), .block = value_data.data};
    if (value_list->count)
        site_cursor.site = prf_before_sites(site_cursor.block);
    return site_cursor;
}

static bool next_listed_site(struct site_cursor *site_cursor)
{
    if (site_cursor->rest.next == site_cursor->rest.end)
        return false;
    if (!has_block(&site_cursor->rest, site_cursor->number)) {
        for (; !has_block(&site_cursor->rest, site_cursor->number); site_cursor->number++)
            site_cursor->block += prf_block_size(site_cursor->block);
        site_cursor->site = prf_before_sites(site_cursor->block);
    }
    if (!prf_next_site(&site_cursor->site))
        return false;
    site_cursor->entries = prf_take_site(&site_cursor->rest, site_cursor->number,
                                         site_cursor->site.kind, site_cursor->site.index);
    return true;
}

size_t prf_value_list_missing(const struct prf_value_list *value_list, struct prf_span value_data,
                              size_t limit)
{
    size_t missing = 0;
    for (struct site_cursor at = cursor_for(value_list, value_data); next_listed_site(&at);) {
        size_t length = *at.site.length;
        for (const struct prf_value_entry *entry = at.entries.next; entry != at.entries.end;
             entry++)
            length += length < limit && needs_pair(&at.site, at.entries, entry);
        missing += length - *at.site.length;
    }
    return missing;
}

static size_t grow_block(struct prf_entries *rest, size_t number, uint8_t *block, size_t limit,
                         uint8_t *grown)
{
    const uint8_t *copied = block;
    uint8_t *end = grown, *lengths = grown;
    for (struct prf_site site = prf_before_sites(block); prf_next_site(&site);) {
        if (site.index == 0)
            lengths = end + (site.length - copied);
        prf_copy(end, copied, (size_t)(site.end - copied));
        end += site.end - copied;
        copied = site.end;
        const struct prf_entries entries = prf_take_site(rest, number, site.kind, site.index);
        for (const struct prf_value_entry *entry = entries.next; entry != entries.end; entry++) {
            if (lengths[site.index] >= limit || !needs_pair(&site, entries, entry))
                continue;
            prf_pair_store(end, value_at(&site, entry), 0);
            end += PRF_PAIR_SIZE;
            lengths[site.index]++;
        }
    }
    prf_store_u32(grown, (uint32_t)(end - grown));
    return (size_t)(end - grown);
}

size_t prf_value_list_make_room(const struct prf_value_list *value_list, struct prf_span value_data,
                                size_t limit, uint8_t *grown)
{
    struct prf_entries rest = prf_entries_of(value_list);
    size_t size = 0;
    for (size_t number = 0, at = 0; at < value_data.size; number++) {
        size += grow_block(&rest, number, value_data.data + at, limit, grown + size);
        at += prf_block_size(value_data.data + at);
    }
    return size;
}

static void add_to_site(const struct prf_site *site, uint64_t value, uint64_t count, size_t limit)
{
    uint8_t *pair = find_pair(site, value);
    if (pair) {
        prf_pair_store(pair, value, prf_pair_count(pair) + count);
    } else if (count && *site->length >= limit) {
        pair = site->pairs;
        for (uint8_t *other = pair; other < site->end; other += PRF_PAIR_SIZE)
            if (prf_pair_count(other) < prf_pair_count(pair))
                pair = other;
        uint64_t least = prf_pair_count(pair);
        const uint64_t kept = prf_evicts(&least, count) ? value : prf_pair_value(pair);
        prf_pair_store(pair, kept, least);
    }
}

void prf_value_list_add(const struct prf_value_list *value_list, struct prf_span value_data,
                        size_t limit)
{
    for (struct site_cursor at = cursor_for(value_list, value_data); next_listed_site(&at);)
        for (const struct prf_value_entry *entry = at.entries.next; entry != at.entries.end;
             entry++)
            add_to_site(&at.site, value_at(&at.site, entry), entry->count, limit);
}
