/* Builds the extra profile that names the targets of indirect calls into other modules. */
#include "profile/profile.h"

struct callee {
    struct prf_record record;
    size_t name_at, name_size;
};

size_t prf_callee_count(const struct prf_callees *callees)
{
    return callees->records.size / sizeof(struct callee);
}

static const struct callee *callee_at(const struct prf_callees *callees, size_t number)
{
    return (const struct callee *)(const void *)callees->records.memory.data + number;
}

/* Readers know a target by its name alone, so functions with one name share an id. */
uint64_t prf_callee_id(struct prf_callees *callees, const struct prf_record *record,
                       struct prf_span name)
{
    size_t number = 0;
    for (; number < prf_callee_count(callees); number++)
        if (callee_at(callees, number)->record.name_hash == record->name_hash)
            return PRF_CALLEE_ID(number);
    const struct callee callee = {*record, callees->names.size, name.size};
    return name.size && prf_list_add(&callees->names, name.data, name.size) &&
                   prf_list_add(&callees->records, &callee, sizeof callee)
               ? PRF_CALLEE_ID(number)
               : 0;
}

bool prf_is_callee_id(const struct prf_callees *callees, uint64_t value)
{
    return PRF_CALLEE_ID(0) - value < prf_callee_count(callees);
}

void prf_callees_free(struct prf_callees *callees)
{
    prf_release(&callees->records.memory);
    prf_release(&callees->names.memory);
    *callees = (struct prf_callees){0};
}

/* A node whose count moves to another keeps its address, for whatever is loaded there next. */
static void identify_in_site(struct prf_node *first, prf_callee_finder *find_id, void *context)
{
    for (struct prf_node *node = first; node; node = PRF_LOAD(&node->next)) {
        const uint64_t id = node->count ? find_id(context, node->value) : 0;
        struct prf_node *known = first;
        while (id && known && known->value != id)
            known = PRF_LOAD(&known->next);
        if (id && !known) {
            node->value = id;
        } else if (id) {
            known->count += node->count;
            node->count = 0;
        }
    }
}

void prf_identify_in_module(const struct prf_module *module, prf_callee_finder *find_id,
                            void *context)
{
    const struct prf_records *const records = &module->records;
    for (size_t i = 0; prf_values_now(module->values) && i < records->count; i++) {
        const uint32_t sites = prf_record_at(records, i).sites[LIBPROFILE_CALL_TARGETS];
        const uintptr_t *const heads =
            prf_site_heads(records->format, prf_record_bytes(records, i));
        for (size_t site = 0; site < sites; site++)
            identify_in_site(prf_first_node(heads, site), find_id, context);
    }
}

static bool is_call(const struct prf_value_entry *entry)
{
    return (uint16_t)(entry->site >> 16) == LIBPROFILE_CALL_TARGETS;
}

void prf_identify_in_list(struct prf_value_list *list, prf_callee_finder *find_id, void *context)
{
    struct prf_value_entry *const entries = list->entries;
    size_t kept = 0;
    for (size_t i = 0, first_of_site = 0; i < list->count; i++) {
        struct prf_value_entry entry = entries[i];
        const uint64_t id = is_call(&entry) ? find_id(context, entry.value) : 0;
        entry.value = id ? id : entry.value;
        if (entries[first_of_site].site != entry.site)
            first_of_site = kept;
        size_t same = first_of_site;
        while (same < kept && entries[same].value != entry.value)
            same++;
        if (same < kept && is_call(&entry))
            entries[same].count += entry.count;
        else
            entries[kept++] = entry;
    }
    list->count = kept;
}

static bool add_function(struct prf_external_calls *external, struct prf_record record,
                         struct prf_span name)
{
    struct prf_module *const module = &external->module;
    uint8_t bytes[PRF_MAX_RECORD_SIZE];
    prf_record_narrow(&record, module->records.format);
    record.counters_at = module->array[PRF_COUNTER_ARRAY].size;
    record.bitmap_at = module->array[PRF_BITMAP_ARRAY].size;
    module->array[PRF_COUNTER_ARRAY].size +=
        record.counter_count * prf_counter_size(module->variant);
    module->array[PRF_BITMAP_ARRAY].size += record.bitmap_size;
    prf_record_encode(&module->records, module->records.count++, &record, bytes);
    return prf_list_add(&external->records, bytes, module->records.format->record.size) &&
           prf_section_add_name(&external->names, name);
}

/* Adds the record of each function that makes an external call, and renumbers its sites. */
static bool add_callers(struct prf_external_calls *external, const struct prf_module *module,
                        struct prf_names *names)
{
    struct prf_value_entry *entry = external->value_list.entries;
    const struct prf_value_entry *const end = entry + external->value_list.count;
    for (size_t i = 0, block = 0; entry < end && i < module->records.count; i++) {
        struct prf_record record =
            prf_record_as(&module->records, i, external->module.records.format);
        if (!prf_record_sites(&record) || prf_block_of(entry) != block++)
            continue;
        for (; entry < end && prf_block_of(entry) == block - 1; entry++)
            entry->site = prf_site_key(external->module.records.count, LIBPROFILE_CALL_TARGETS,
                                       (uint16_t)entry->site);
        record.function = 0;
        if (!add_function(external, record, prf_name_of(names, module, record.name_hash)))
            return false;
    }
    return entry == end;
}

/* Adds the callees in hash order, so that runs which make the same calls write the same records.
 * Each callee id becomes the address in its record, which is just the record's index. */
static bool add_callees(struct prf_external_calls *external, const struct prf_callees *callees)
{
    struct prf_value_entry *const entries = external->value_list.entries,
                                  *const end = entries + external->value_list.count;
    for (;;) {
        const struct callee *least = NULL;
        uint64_t id = 0;
        for (const struct prf_value_entry *entry = entries; entry < end; entry++) {
            if (!prf_is_callee_id(callees, entry->value))
                continue;
            const struct callee *const callee =
                callee_at(callees, (size_t)(PRF_CALLEE_ID(0) - entry->value));
            if (!least || callee->record.name_hash < least->record.name_hash) {
                least = callee;
                id = entry->value;
            }
        }
        if (!least)
            return true;
        struct prf_record record = least->record;
        record.function = external->module.records.count;
        for (struct prf_value_entry *entry = entries; entry < end; entry++)
            entry->value = entry->value == id ? record.function : entry->value;
        uint8_t *const name = callees->names.memory.data + least->name_at;
        if (!add_function(external, record, (struct prf_span){name, least->name_size}))
            return false;
    }
}

static bool is_external(const struct prf_value_entry *entry, const struct prf_callees *callees)
{
    return is_call(entry) && prf_is_callee_id(callees, entry->value);
}

bool prf_external_calls_make(struct prf_external_calls *external, struct prf_value_list *list,
                             const struct prf_module *module, const struct prf_format *format,
                             struct prf_names *names, const struct prf_callees *callees)
{
    struct prf_value_list *const calls = &external->value_list;
    prf_value_list_reserve(calls, prf_callee_count(callees) ? list->count : 0);
    for (size_t i = 0; calls->entries && i < list->count; i++)
        if (is_external(&list->entries[i], callees) && list->entries[i].count)
            calls->entries[calls->count++] = list->entries[i];
    external->module.records.format = format;
    external->module.variant = module->variant;
    external->module.values = module->values;
    external->module.traits.has_sites = true;
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++)
        external->module.array[kind].rule = module->array[kind].rule;
    if (!calls->entries || !calls->count || !add_callers(external, module, names) ||
        !add_callees(external, callees))
        return false;
    external->module.records.data = external->records.memory.data;
    external->module.records.size = external->records.size;
    external->module.names = prf_section_end(&external->names);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!is_external(&list->entries[i], callees) && list->entries[i].count)
            list->entries[kept++] = list->entries[i];
    list->count = kept;
    return true;
}

void prf_external_calls_free(struct prf_external_calls *external)
{
    prf_value_list_free(&external->value_list);
    prf_release(&external->records.memory);
    prf_release(&external->names.memory);
    prf_fill(external, 0, sizeof *external);
}
