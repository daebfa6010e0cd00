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

/* Readers know a target by its name alone. */
uint64_t prf_callee_token(struct prf_callees *callees, const struct prf_record *record,
                          struct prf_span name)
{
    size_t number = 0;
    for (; number < prf_callee_count(callees); number++)
        if (callee_at(callees, number)->record.name_hash == record->name_hash)
            return PRF_TOKEN(number);
    const struct callee callee = {*record, callees->names.size, name.size};
    return name.size && prf_list_add(&callees->names, name.data, name.size) &&
                   prf_list_add(&callees->records, &callee, sizeof callee)
               ? PRF_TOKEN(number)
               : 0;
}

bool prf_is_token(const struct prf_callees *callees, uint64_t value)
{
    return PRF_TOKEN(0) - value < prf_callee_count(callees);
}

void prf_callees_free(struct prf_callees *callees)
{
    prf_release(&callees->records.memory);
    prf_release(&callees->names.memory);
    *callees = (struct prf_callees){0};
}

/* A node that is left with no count keeps its address, for whatever is loaded there next. */
static void tokenise_site(struct prf_node *first, prf_tokeniser *token_of, void *context)
{
    for (struct prf_node *node = first; node; node = PRF_LOAD(&node->next)) {
        const uint64_t token = node->count ? token_of(context, node->value) : 0;
        struct prf_node *known = first;
        while (token && known && known->value != token)
            known = PRF_LOAD(&known->next);
        if (token && !known) {
            node->value = token;
        } else if (token) {
            known->count += node->count;
            node->count = 0;
        }
    }
}

void prf_tokenise_module(const struct prf_module *module, prf_tokeniser *token_of, void *context)
{
    const struct prf_records *const records = &module->records;
    for (size_t i = 0; prf_values_now(module->values) && i < records->count; i++) {
        const uint32_t sites = prf_record_at(records, i).sites[LIBPROFILE_CALL_TARGETS];
        const uintptr_t *const heads =
            prf_site_heads(records->format, prf_record_bytes(records, i));
        for (size_t site = 0; site < sites; site++)
            tokenise_site(prf_first_node(heads, site), token_of, context);
    }
}

static bool is_call(const struct prf_tally_entry *entry)
{
    return (uint16_t)(entry->site >> 16) == LIBPROFILE_CALL_TARGETS;
}

void prf_tokenise_tally(struct prf_tally *tally, prf_tokeniser *token_of, void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < tally->count; i++) {
        struct prf_tally_entry entry = tally->entries[i];
        const uint64_t token = is_call(&entry) ? token_of(context, entry.value) : 0;
        entry.value = token ? token : entry.value;
        size_t twin = kept;
        while (twin && tally->entries[twin - 1].site == entry.site &&
               tally->entries[twin - 1].value != entry.value)
            twin--;
        if (twin && tally->entries[twin - 1].site == entry.site && is_call(&entry))
            tally->entries[twin - 1].count += entry.count;
        else
            tally->entries[kept++] = entry;
    }
    tally->count = kept;
}

static bool add_function(struct prf_annex *annex, struct prf_record record, struct prf_span name)
{
    struct prf_module *const module = &annex->module;
    uint8_t bytes[PRF_MAX_RECORD_SIZE];
    prf_record_narrow(&record, module->records.format);
    record.counters_at = module->area[PRF_COUNTER_AREA].size;
    record.bitmap_at = module->area[PRF_BITMAP_AREA].size;
    module->area[PRF_COUNTER_AREA].size += record.counter_count * prf_counter_size(module->variant);
    module->area[PRF_BITMAP_AREA].size += record.bitmap_size;
    prf_record_encode(&module->records, module->records.count++, &record, bytes);
    return prf_list_add(&annex->records, bytes, module->records.format->record.size) &&
           prf_section_add_name(&annex->names, name);
}

/* Adds each record that one of the annex's calls comes from, and renumbers the sites to match. */
static bool add_callers(struct prf_annex *annex, const struct prf_module *module,
                        struct prf_names *names)
{
    struct prf_tally_entry *entry = annex->tally.entries, *const end = entry + annex->tally.count;
    for (size_t i = 0, block = 0; entry < end && i < module->records.count; i++) {
        struct prf_record record = prf_record_at(&module->records, i);
        prf_record_narrow(&record, annex->module.records.format);
        if (!prf_record_sites(&record) || prf_block_of(entry) != block++)
            continue;
        for (; entry < end && prf_block_of(entry) == block - 1; entry++)
            entry->site = prf_site_key(annex->module.records.count, LIBPROFILE_CALL_TARGETS,
                                       (uint16_t)entry->site);
        record.function = 0;
        if (!add_function(annex, record, prf_name_of(names, module, record.name_hash)))
            return false;
    }
    return entry == end;
}

/* In the order of their hashes, so that runs which make the same calls have the same annex. Tokens
 * become addresses, which are small numbers. */
static bool add_callees(struct prf_annex *annex, const struct prf_callees *callees)
{
    struct prf_tally_entry *const entries = annex->tally.entries, *const end =
                                                                      entries + annex->tally.count;
    for (;;) {
        const struct callee *least = NULL;
        uint64_t token = 0;
        for (const struct prf_tally_entry *entry = entries; entry < end; entry++) {
            if (!prf_is_token(callees, entry->value))
                continue;
            const struct callee *const callee =
                callee_at(callees, (size_t)(PRF_TOKEN(0) - entry->value));
            if (!least || callee->record.name_hash < least->record.name_hash) {
                least = callee;
                token = entry->value;
            }
        }
        if (!least)
            return true;
        struct prf_record record = least->record;
        record.function = annex->module.records.count;
        for (struct prf_tally_entry *entry = entries; entry < end; entry++)
            entry->value = entry->value == token ? record.function : entry->value;
        if (!add_function(
                annex, record,
                (struct prf_span){callees->names.memory.data + least->name_at, least->name_size}))
            return false;
    }
}

static bool belongs_in_annex(const struct prf_tally_entry *entry, const struct prf_callees *callees)
{
    return is_call(entry) && prf_is_token(callees, entry->value);
}

bool prf_annex_make(struct prf_annex *annex, struct prf_tally *tally,
                    const struct prf_module *module, const struct prf_format *format,
                    struct prf_names *names, const struct prf_callees *callees)
{
    struct prf_tally *const calls = &annex->tally;
    calls->memory =
        prf_allocate(prf_callee_count(callees) ? tally->count * sizeof *tally->entries : 0);
    calls->entries = (struct prf_tally_entry *)(void *)calls->memory.data;
    for (size_t i = 0; calls->entries && i < tally->count; i++)
        if (belongs_in_annex(&tally->entries[i], callees) && tally->entries[i].count)
            calls->entries[calls->count++] = tally->entries[i];
    annex->module.records.format = format;
    annex->module.variant = module->variant;
    annex->module.values = module->values;
    annex->module.traits.has_sites = true;
    for (size_t kind = 0; kind < PRF_AREAS; kind++)
        annex->module.area[kind].rule = module->area[kind].rule;
    if (!calls->entries || !calls->count || !add_callers(annex, module, names) ||
        !add_callees(annex, callees))
        return false;
    annex->module.records.data = annex->records.memory.data;
    annex->module.records.size = annex->records.size;
    annex->module.names = prf_section_end(&annex->names);
    size_t kept = 0;
    for (size_t i = 0; i < tally->count; i++)
        if (!belongs_in_annex(&tally->entries[i], callees) && tally->entries[i].count)
            tally->entries[kept++] = tally->entries[i];
    tally->count = kept;
    return true;
}

void prf_annex_free(struct prf_annex *annex)
{
    prf_tally_free(&annex->tally);
    prf_release(&annex->records.memory);
    prf_release(&annex->names.memory);
    prf_fill(annex, 0, sizeof *annex);
}
