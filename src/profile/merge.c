/* Adds a checked profile's counts to a module, or a module's counts to such a profile. */
#include "profile/profile.h"

static void merge_block(const struct prf_module *module, struct prf_address_map *map,
                        uint8_t *record, uint8_t *block)
{
    uint32_t number = 0;
    for (struct prf_site site = prf_site_cursor(block); prf_next_site(&site); number++) {
        for (const uint8_t *pair = site.pairs; pair < site.end; pair += PRF_PAIR_SIZE) {
            uint64_t value = prf_pair_value(pair);
            /* An address outside the module in that run could be one of our functions in this. */
            if (!prf_address_map_apply(map, site.kind, &value) && map->slide)
                value = 0;
            prf_values_add(module->values, module->records.format, record, number, value,
                           prf_pair_count(pair));
        }
    }
}

void prf_merge_into_module(const struct prf_module *module, const struct prf_profile *profile)
{
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_span part = prf_profile_part(profile, prf_part_of_array(kind));
        if (part.size)
            prf_array_merge_in(&module->array[kind], part.data);
    }
    if (!profile->value_data.size)
        return;
    struct prf_address_map map;
    prf_address_map_init(&map, module, profile, false);
    const struct prf_records own = prf_records_like(module, profile->records.count);
    uint8_t *block = profile->value_data.data;
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct prf_record record = prf_record_at(&profile->records, i);
        if (!prf_record_sites(&record))
            continue;
        /* Skip a duplicate record that stock wrote, or its values would count twice. */
        if (record.counters_at == prf_record_at(&own, i).counters_at)
            merge_block(module, &map, prf_record_bytes(&own, i), block);
        block += prf_block_size(block);
    }
    prf_release(&map.moved);
}

/* Timestamps must not add up. Clearing the profile's lets the merge store ours instead. */
static void clear_old_timestamps(const struct prf_module *module, const struct prf_array *counters,
                                 uint8_t *into)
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
        clear_old_timestamps(module, &array[PRF_COUNTER_ARRAY],
                             prf_profile_part(profile, PRF_COUNTERS).data);
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_span part = prf_profile_part(profile, prf_part_of_array(kind));
        prf_array_merge_out(&array[kind], 0, part.size, part.data);
    }
}

static void take_record(struct prf_value_list *list, struct prf_values *values,
                        const uintptr_t *heads, const struct prf_record *record, size_t block,
                        uint32_t sequence)
{
    size_t site = 0;
    for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++)
        for (uint32_t index = 0; index < record->sites[kind]; index++, site++)
            PRF_FOR_EACH_NODE (node, values, heads, site, sequence)
                list->entries[list->count++] = (struct prf_value_entry){
                    prf_site_key(block, kind, index), node->value, node->count, false};
}

bool prf_value_list_take(struct prf_value_list *list, const struct prf_module *module,
                         const struct prf_format *format)
{
    const struct prf_records records = module->records;
    const uint32_t sequence = prf_values_now(module->values);
    if (!prf_value_list_reserve(list, sequence))
        return false;
    for (size_t i = 0, block = 0; list->count < sequence && i < records.count; i++) {
        struct prf_record record = prf_record_at(&records, i);
        prf_record_narrow(&record, format);
        if (!prf_record_sites(&record))
            continue;
        const uintptr_t *const heads =
            prf_site_heads(records.format, prf_record_bytes(&records, i));
        if (!prf_are_untouched(heads, prf_record_sites(&record))) {
            const struct prf_record touched = prf_record_as(&module->records, i, format);
            take_record(list, module->values, heads, &touched, block, sequence);
        }
        block++;
    }
    return true;
}

bool prf_value_list_translate(struct prf_value_list *to, const struct prf_value_list *from,
                              const struct prf_module *module, const struct prf_profile *profile)
{
    if (!from->count)
        return true;
    if (!to->entries && !prf_value_list_reserve(to, from->count))
        return false;
    struct prf_address_map map;
    prf_address_map_init(&map, module, profile, true);
    for (to->count = 0; to->count < from->count; to->count++) {
        struct prf_value_entry *const entry = &to->entries[to->count];
        *entry = from->entries[to->count];
        entry->outside = !prf_address_map_apply(&map, (uint16_t)(entry->site >> 16), &entry->value);
    }
    prf_release(&map.moved);
    return true;
}

static uint8_t *find_pair(const struct prf_site *site, uint64_t value)
{
    for (uint8_t *pair = site->pairs; pair < site->end; pair += PRF_PAIR_SIZE)
        if (prf_pair_value(pair) == value)
            return pair;
    return NULL;
}

/* Readers cannot name an address outside the module, and it differs in every run. Counting new ones
 * under zero keeps a pool from growing for ever. */
static uint64_t value_at(const struct prf_site *site, const struct prf_value_entry *entry)
{
    return entry->outside && !find_pair(site, entry->value) ? 0 : entry->value;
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

/* A cursor over the blocks that a value list has entries for. Start with `rest` and `block` set. */
struct site_cursor {
    struct prf_entries rest, entries;
    struct prf_site site;
    uint8_t *block;
    size_t number;
};

static bool next_listed_site(struct site_cursor *at)
{
    if (at->rest.next == at->rest.end)
        return false;
    if (!at->site.end || at->number < prf_block_of(at->rest.next)) {
        for (; at->number < prf_block_of(at->rest.next); at->number++)
            at->block += prf_block_size(at->block);
        at->site = prf_site_cursor(at->block);
    }
    if (!prf_next_site(&at->site))
        return false;
    at->entries = prf_take_site(&at->rest, at->number, at->site.kind, at->site.index);
    return true;
}

size_t prf_value_list_missing(const struct prf_value_list *list, struct prf_span value_data,
                              size_t limit)
{
    size_t missing = 0;
    struct site_cursor at = {.rest = prf_entries_of(list), .block = value_data.data};
    while (next_listed_site(&at)) {
        size_t length = *at.site.length;
        for (const struct prf_value_entry *entry = at.entries.next; entry < at.entries.end; entry++)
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
    for (struct prf_site site = prf_site_cursor(block); prf_next_site(&site);) {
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

size_t prf_value_list_make_room(const struct prf_value_list *list, struct prf_span value_data,
                                size_t limit, uint8_t *grown)
{
    struct prf_entries rest = prf_entries_of(list);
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

void prf_value_list_add(const struct prf_value_list *list, struct prf_span value_data, size_t limit)
{
    struct site_cursor at = {.rest = prf_entries_of(list), .block = value_data.data};
    while (next_listed_site(&at))
        for (const struct prf_value_entry *entry = at.entries.next; entry < at.entries.end; entry++)
            add_to_site(&at.site, value_at(&at.site, entry), entry->count, limit);
}
