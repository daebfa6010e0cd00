#include "tool/merge/sum.h"

#include "profile/profile.h"
#include "support/host.h"

#include <stdlib.h>

static bool is_empty(const struct prf_profile *profile)
{
    return !profile->layout.part[PRF_COUNTERS].size;
}

static uint64_t key_of(const struct sum *sum, const struct prf_profile *profile)
{
    if (profile->build_id.size)
        return hash_bytes(0, profile->build_id);
    uint64_t key = hash_bytes(0, prf_profile_part(profile, PRF_NAMES));
    for (size_t i = 0; sum->keeps_namesakes && i < profile->records.count; i++)
        key = hash_word(key, prf_record_at(&profile->records, i).code_hash);
    return key;
}

static struct sum_module *find_module(const struct sum *sum, const struct prf_profile *profile)
{
    const struct identity identity = identity_of(profile);
    for (size_t i = index_find(&sum->module_keyed, key_of(sum, profile)); i < sum->module_count;
         i = sum->modules[i].lookalike)
        if (same_identity(&sum->modules[i].identity, &identity))
            return &sum->modules[i];
    return NULL;
}

static struct sum_module *new_module(struct sum *sum, const struct prf_profile *profile)
{
    struct identity identity = identity_of(profile);
    identity.build_id = copy_of(identity.build_id);
    identity.names = copy_of(identity.names);
    identity.vtable_names = copy_of(identity.vtable_names);
    struct sum_module *const module = APPEND(sum->modules, sum->module_count);
    *module = (struct sum_module){.identity = identity, .lookalike = NOWHERE};
    const uint64_t key = key_of(sum, profile);
    if (!index_add_new(&sum->module_keyed, key, sum->module_count - 1)) {
        struct sum_module *const first = &sum->modules[index_find(&sum->module_keyed, key)];
        module->lookalike = first->lookalike;
        first->lookalike = sum->module_count - 1;
    }
    buffer_add(&module->names, identity.names);
    const struct prf_span vtables = prf_profile_part(profile, PRF_VTABLES);
    for (size_t at = 0; at < vtables.size; at += sizeof(prf_vtable)) {
        const uint64_t name = prf_load_u64(vtables.data + at);
        index_add(&module->vtable_named, name, module->vtable_count);
        *APPEND(module->vtables, module->vtable_count) = name;
    }
    return module;
}

static size_t new_function(struct sum_module *module, const struct prf_record *record,
                           size_t counter_size)
{
    const size_t place = module->function_count;
    struct sum_function *const function = APPEND(module->functions, module->function_count);
    *function = (struct sum_function){
        .record = *record, .first_site = module->site_count, .namesake = NOWHERE};
    struct buffer *const counters = &module->array[PRF_COUNTER_ARRAY];
    struct buffer *const bitmap = &module->array[PRF_BITMAP_ARRAY];
    function->record.counters_at = counters->size;
    function->record.bitmap_at = bitmap->size;

    const size_t size = record->counter_count * counter_size;
    const uint8_t blank = prf_uncounted_byte(counter_size == 1 ? PRF_AND_BYTES : PRF_ADD_WORDS);
    prf_fill(buffer_extend(counters, size), blank, size);
    prf_fill(buffer_extend(bitmap, record->bitmap_size), 0, record->bitmap_size);
    for (uint32_t i = 0; i < prf_record_sites(record); i++)
        *APPEND(module->sites, module->site_count) = (struct sum_site){0};
    return place;
}

static size_t find_function(struct sum_module *module, const struct prf_record *record,
                            size_t counter_size, bool keeps_namesakes)
{
    size_t last = NOWHERE;
    for (size_t place = index_find(&module->function_named, record->name_hash);
         place < module->function_count; place = module->functions[place].namesake) {
        const struct sum_function *const function = &module->functions[place];
        const bool taken = keeps_namesakes && function->met_in == module->route.number &&
                           function->met_at != record->counters_at;
        if (!taken && prf_same_function(&function->record, record))
            return place;
        last = place;
    }
    const size_t place = new_function(module, record, counter_size);
    if (last == NOWHERE)
        index_add(&module->function_named, record->name_hash, place);
    else
        module->functions[last].namesake = place;
    return place;
}

/* The last profile is a good guess, even when its records were not the very same. */
static size_t route_record(struct sum_module *module, size_t number,
                           const struct prf_record *record, size_t counter_size,
                           bool keeps_namesakes)
{
    struct sum_route *const route = &module->route;
    if (number == route->function_count)
        *APPEND(route->functions, route->function_count) = NOWHERE;
    const size_t guess = route->functions[number];
    if (keeps_namesakes || guess >= module->function_count ||
        !prf_same_function(&module->functions[guess].record, record))
        route->functions[number] = find_function(module, record, counter_size, keeps_namesakes);
    return route->functions[number];
}

static void route_stretch(struct sum_route *route, enum prf_array_kind kind,
                          struct sum_stretch next)
{
    const size_t count = route->stretch_count[kind];
    struct sum_stretch *const last = count ? &route->stretches[kind][count - 1] : NULL;
    if (last && last->from + last->size == next.from && last->to + last->size == next.to)
        last->size += next.size;
    else if (next.size)
        *APPEND(route->stretches[kind], route->stretch_count[kind]) = next;
}

static void plan_route(struct sum_module *module, const struct prf_profile *profile,
                       size_t counter_size, bool keeps_namesakes)
{
    struct sum_route *const route = &module->route;
    route->number++;
    free(route->records.data);
    route->records = profile->records;
    route->records.data = copy_of(prf_profile_part(profile, PRF_RECORDS)).data;
    route->stretch_count[PRF_COUNTER_ARRAY] = route->stretch_count[PRF_BITMAP_ARRAY] = 0;
    route->block_count = 0;

    const struct prf_record whole = {.counter_count = module->identity.counter_count,
                                     .bitmap_size = module->identity.bitmap_size};
    for (size_t i = 0; i < prf_max(profile->records.count, 1); i++) {
        const struct prf_record from =
            profile->records.count ? prf_record_at(&profile->records, i) : whole;
        const size_t place = route_record(module, i, &from, counter_size, keeps_namesakes);
        struct sum_function *const function = &module->functions[place];
        const struct prf_record *const to = &function->record;
        if (prf_record_sites(&from))
            *APPEND(route->first_sites, route->block_count) = function->first_site;
        if (keeps_namesakes && function->met_in == route->number)
            continue;
        function->met_in = route->number;
        function->met_at = from.counters_at;
        route_stretch(route, PRF_COUNTER_ARRAY,
                      (struct sum_stretch){from.counters_at, to->counters_at,
                                           from.counter_count * counter_size});
        route_stretch(route, PRF_BITMAP_ARRAY,
                      (struct sum_stretch){from.bitmap_at, to->bitmap_at, from.bitmap_size});
    }
}

/* Adds the names of the functions from `first_new` on, which `profile` has just brought. */
static void add_names(struct sum_module *module, const struct prf_profile *profile,
                      size_t first_new)
{
    const struct prf_module theirs = {.records = profile->records,
                                      .names = prf_profile_part(profile, PRF_NAMES)};
    if (!prf_span_equal(theirs.names, module->identity.names)) {
        free(module->identity.names.data);
        module->identity.names = copy_of(theirs.names);
    }
    const struct prf_span first = {module->names.data,
                                   prf_min(module->names.size, theirs.names.size)};
    if (first_new == module->function_count || prf_span_equal(theirs.names, first))
        return;
    struct prf_subset brought = {0};
    for (uint32_t i = 0; i < theirs.records.count; i++)
        if (module->route.functions[i] >= first_new)
            *APPEND(brought.indices, brought.count) = i;
    struct prf_names index = {0};
    struct prf_list section = {0};
    buffer_add(&module->names, prf_trim_names(&index, &theirs, &brought, &section));
    prf_release(&section.memory);
    prf_names_free(&index);
    free(brought.indices);
}

/* Readers refuse a whole file for one count of 2^56. Such a count becomes 2^55, as in a pool, which
 * leaves room for more runs. True if one did. */
static bool add_counts(uint8_t *into, const uint8_t *from, size_t size)
{
    const uint64_t cap = UINT64_C(1) << 55;
    bool capped = false;
    for (size_t at = 0; at < size; at += sizeof cap) {
        const uint64_t total = prf_load_u64(into + at) + prf_load_u64(from + at);
        capped |= total >= 2 * cap;
        prf_store_u64(into + at, total < 2 * cap ? total : cap);
    }
    return capped;
}

static void add_area(struct sum_module *module, const struct prf_profile *profile,
                     enum prf_array_kind kind, enum prf_merge_rule rule)
{
    for (size_t i = 0; i < module->route.stretch_count[kind]; i++) {
        const struct sum_stretch stretch = module->route.stretches[kind][i];
        uint8_t *const into = module->array[kind].data + stretch.to;
        const uint8_t *const from =
            prf_profile_part(profile, prf_part_of_array(kind)).data + stretch.from;
        if (rule == PRF_ADD_WORDS)
            module->capped |= add_counts(into, from, stretch.size);
        else
            prf_combine(into, from, stretch.size, rule);
    }
}

static void add_profile(struct sum_module *module, const struct prf_profile *profile,
                        bool keeps_namesakes)
{
    const size_t counter_size = prf_counter_size(prf_layout_variant(&profile->layout));
    const size_t known = module->function_count;
    if (!module->route.records.data ||
        !prf_records_are_identical(&profile->records, &module->route.records,
                                   module->array[PRF_BITMAP_ARRAY].size != 0))
        plan_route(module, profile, counter_size, keeps_namesakes);
    add_names(module, profile, known);
    add_area(module, profile, PRF_COUNTER_ARRAY, counter_size == 1 ? PRF_AND_BYTES : PRF_ADD_WORDS);
    add_area(module, profile, PRF_BITMAP_ARRAY, PRF_OR_BYTES);
    if (profile->value_data.size)
        sum_add_values(module, profile);
}

/* Readers take a file's kind from its first profile. Only these flags may be set for some modules
 * and not for others, since each function's hash tells whether they apply. */
#define SHARED_FLAGS (LIBPROFILE_VARIANT_CONTEXT_SENSITIVE | LIBPROFILE_VARIANT_LOOP_ENTRIES)

static enum sum_verdict judge(const struct sum *sum, const struct raw_file *file)
{
    const uint64_t *kind = sum->module_count ? &sum->variant : NULL;
    for (size_t i = 0; i < file->count; i++) {
        const struct prf_profile *const profile = &file->profiles[i];
        const uint64_t *const word = &profile->layout.field[PRF_VERSION_WORD];
        if (is_empty(profile))
            continue;
        if (*word & LIBPROFILE_VARIANT_TEMPORAL)
            return SUM_TEMPORAL;
        if (kind && (*kind ^ *word) & LIBPROFILE_VARIANT_MASK & ~SHARED_FLAGS)
            return SUM_OTHER_VARIANT;
        const struct sum_module *const module = find_module(sum, profile);
        if (!names_are_sound(profile, module ? &module->identity : NULL))
            return SUM_DAMAGED_NAMES;
        kind = word;
    }
    return SUM_ADDED;
}

enum sum_verdict sum_add(struct sum *sum, const struct raw_file *file)
{
    const enum sum_verdict verdict = judge(sum, file);
    for (size_t i = 0; verdict == SUM_ADDED && i < file->count; i++) {
        const struct prf_profile *const profile = &file->profiles[i];
        /* A module with no counters has only a guess for its version. */
        if (is_empty(profile)) {
            sum->newest = sum->newest ? sum->newest : profile->layout.format;
            continue;
        }
        if (!sum->module_count || sum->newest->version < profile->layout.format->version)
            sum->newest = profile->layout.format;
        sum->variant |= prf_layout_variant(&profile->layout);
        struct sum_module *const module = find_module(sum, profile);
        add_profile(module ? module : new_module(sum, profile), profile, sum->keeps_namesakes);
    }
    return verdict;
}

static void free_module(struct sum_module *module)
{
    for (size_t i = 0; i < module->site_count; i++)
        free(module->sites[i].values);
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        free(module->array[kind].data);
        free(module->route.stretches[kind]);
    }
    free(module->route.first_sites);
    free(module->route.functions);
    free(module->route.records.data);
    free(module->identity.build_id.data);
    free(module->identity.names.data);
    free(module->identity.vtable_names.data);
    free(module->names.data);
    free(module->functions);
    free(module->sites);
    free(module->vtables);
    index_free(&module->function_named);
    index_free(&module->vtable_named);
}

void sum_free(struct sum *sum)
{
    for (size_t i = 0; i < sum->module_count; i++)
        free_module(&sum->modules[i]);
    free(sum->modules);
    index_free(&sum->module_keyed);
    *sum = (struct sum){0};
}
