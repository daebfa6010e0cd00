#include "profile/profile.h"

__attribute__((weak)) const struct prf_format *prf_format_from_file(const struct prf_binary *binary,
                                                                    prf_version_set candidates)
{
    (void)binary;
    (void)candidates;
    return NULL;
}

__attribute__((weak)) void prf_reset_with_files(struct prf_binary *binary)
{
    prf_reset_state(prf_recognise(binary));
}

/* Takes live mode's padding out of a section, so that it changes nothing that is written. Only
 * multiples of `unit` are taken from the middle. */
static struct prf_span without_padding(struct prf_bounds section, struct prf_bounds padding,
                                       size_t unit, struct prf_gap *gap)
{
    struct prf_span span = prf_span_of(section);
    const size_t size = prf_span_of(padding).size;
    const size_t end = (uintptr_t)padding.end - (uintptr_t)section.begin;
    if (!size || end > span.size || size > end)
        return span;
    if (end == span.size) {
        span.size -= size;
    } else if (unit) {
        gap->size = size - size % unit;
        gap->at = end - gap->size;
        span.size -= gap->size;
    }
    return span;
}

/* Where bounds are markers, alignment lies between them and the counters. */
static struct prf_bounds counters_of(const struct prf_binary *binary)
{
    struct prf_bounds bounds = binary->counters;
    if (PRF_OWN_COFF_PADDING != 0 && bounds.begin != bounds.end) {
        const size_t unit = prf_counter_size(*binary->version_word);
        bounds.begin += -(uintptr_t)bounds.begin % unit;
        bounds.end = bounds.begin + (prf_max((uintptr_t)bounds.end, (uintptr_t)bounds.begin) -
                                     (uintptr_t)bounds.begin) /
                                        unit * unit;
    }
    return bounds;
}

static struct prf_sections sections_of(const struct prf_binary *binary)
{
    struct prf_sections sections = {.records = prf_span_of(binary->records)};
    /* With correlation, offsets are read from the binary and must stay as they are. */
    const size_t unit = sections.records.size ? 1 : 0;
    const uint64_t word = *binary->version_word;
    const size_t counter_unit =
        unit * (word & LIBPROFILE_VARIANT_TEMPORAL ? 8 : prf_counter_size(word));
    sections.counters =
        without_padding(counters_of(binary), binary->page_markers[PRF_COUNTER_ARRAY].gap,
                        counter_unit, &sections.counters_gap);
    sections.bitmap = without_padding(binary->bitmap, binary->page_markers[PRF_BITMAP_ARRAY].gap,
                                      unit, &sections.bitmap_gap);
    return sections;
}

static const struct prf_format *choose(const struct prf_binary *binary, struct prf_state *state,
                                       prf_version_set candidates, bool mixed)
{
    state->evidence = *binary->version_word ? "the compiler's version symbol" : "its records";
    if (!(candidates & (candidates - 1)))
        return prf_likeliest_format(candidates);

    /* A sample has already been to the module's file, which a sandbox may have closed off since. */
    if (state->module.sampled && prf_set_has(candidates, state->module.records.format))
        return state->module.records.format;

    state->evidence = "the raw_version option";
    if (prf_set_has(candidates, state->wanted))
        return state->wanted;

    state->evidence = "the link-time hint";
    const struct prf_format *format = prf_format_of_llvm(*binary->llvm_major);
    if (prf_set_has(candidates, format))
        return format;

    /* If a sample hid the mixture, this is a save, which has too little stack to read that file. */
    const struct prf_format *const likeliest = prf_likeliest_format(candidates);
    if (mixed && state->module.sampled)
        return likeliest;

    state->evidence = "its .comment section";
    format = prf_format_from_file(binary, candidates);
    if (format)
        return format;

    state->evidence = "a guess among the versions that its records allow";
    return likeliest;
}

/* A linker that shuffles sections can put counters amid what we took for padding. */
static void keep_padding(const struct prf_binary *binary, struct prf_sections *sections)
{
    *sections = (struct prf_sections){.records = sections->records,
                                      .counters = prf_span_of(counters_of(binary)),
                                      .bitmap = prf_span_of(binary->bitmap)};
}

/* For a module that no one version fits: the versions that its newest objects may have. */
PRF_OWN_FRAME static prf_version_set tell_apart(const struct prf_binary *binary,
                                                struct prf_sections *sections,
                                                struct prf_module *module)
{
    struct prf_span map = prf_allocate(prf_version_map_size(sections->records.size));
    if (!map.data)
        return 0;
    *sections = sections_of(binary);
    prf_version_set newest = prf_tell_apart(sections, *binary->version_word, map.data);
    if (!newest) {
        keep_padding(binary, sections);
        newest = prf_tell_apart(sections, *binary->version_word, map.data);
    }
    if (!newest)
        prf_release(&map);
    module->version_map = map.data;
    return newest;
}

/* A whole number of records of any version. */
enum { SAMPLE_SIZE = 2 * 64 * 9 * 5 * 7 };

static enum libprofile_status describe(const struct prf_binary *binary, struct prf_state *state,
                                       struct prf_module *module, bool may_sample)
{
    const uint64_t word = *binary->version_word;
    if (word && !prf_format_of((uint32_t)word))
        return LIBPROFILE_UNKNOWN_VERSION;
    struct prf_sections sections = sections_of(binary), sample = sections;
    /* Bitmaps can settle a tie anywhere, and value hooks need every record to be sound. */
    module->sampled = may_sample && sections.records.size > 2 * SAMPLE_SIZE && !word &&
                      !sections.bitmap.size && !prf_span_of(binary->nodes).size;
    if (module->sampled)
        sample.records.size = SAMPLE_SIZE;
    prf_version_set candidates = prf_versions_by_structure(&sample, word, &module->traits);
    /* A last record of another version would be read past the end of the section. */
    if (candidates &&
        prf_round_up(sections.records.size, 8) % prf_likeliest_format(candidates)->record.size)
        candidates = 0;
    if (!candidates) {
        keep_padding(binary, &sections);
        candidates = prf_versions_by_structure(&sections, word, &module->traits);
        module->sampled = false;
    }
    if (!candidates)
        candidates = tell_apart(binary, &sections, module);
    if (!candidates)
        return LIBPROFILE_MIXED_VERSIONS;
    module->variant = word & LIBPROFILE_VARIANT_MASK;
    prf_module_set_sections(module, &sections,
                            choose(binary, state, candidates, module->version_map != NULL));
    if (module->version_map) {
        state->evidence = "the newest of its objects, which have different versions";
        if (!prf_copy_records(module))
            return LIBPROFILE_MIXED_VERSIONS;
    }
    if (!module->sampled)
        prf_unshare_counters(module);
    if (module->records.count)
        module->names = prf_span_of(binary->names);
    /* Readers skip zeros after an object's names, but not before the first. */
    while (PRF_LINKER_PADS && module->names.size && !*module->names.data)
        module->names = prf_span_from(module->names, 1);
    module->vtables = prf_span_of(binary->vtables);
    module->vtable_names = prf_span_of(binary->vtable_names);
    module->build_id = prf_build_id(binary->image);
    module->compiler_nodes_size = prf_span_of(binary->nodes).size;
    return LIBPROFILE_OK;
}

static struct prf_module empty_module(struct prf_state *state)
{
    return (struct prf_module){.records.format = prf_likeliest_format(UINT32_MAX),
                               .values = &state->values};
}

static void conclude(struct prf_binary *binary, struct prf_state *state,
                     const struct prf_module *module)
{
    state->module = state->status ? empty_module(state) : *module;
    if (!state->status && !module->sampled && !module->version_map && !state->values.atomic)
        binary->heads_offset = module->records.format->record.values;
}

/* These take no lock, as they may run in a signal handler. Threads that race store equal values. */
static struct prf_state *sample_once(struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    if (PRF_LOAD(&state->recognised))
        return state;
    PRF_USE(binary);
    PRF_STORE(&state->recognising, true);
    struct prf_module module = empty_module(state);
    state->values.spare[0] = prf_span_of(binary->nodes);
    struct prf_span pool = prf_span_of(*binary->node_pool);
    if (PRF_INDEX_POOL_SIZE != 0 && pool.size >= PRF_INDEX_POOL_SIZE) {
        pool.size -= PRF_INDEX_POOL_SIZE;
        state->values.index_pool = pool.data + pool.size;
    }
    state->values.spare[1] = pool;
    state->status = describe(binary, state, &module, true);
    conclude(binary, state, &module);
    PRF_STORE(&state->recognised, true);
    return state;
}

struct prf_state *prf_recognise_by_sample(struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    if (!state->opened)
        prf_begin_use(binary);
    state->opened = true;
    return sample_once(binary);
}

struct prf_state *prf_recognise(struct prf_binary *binary)
{
    struct prf_state *const state = sample_once(binary);
    if (!state->module.sampled)
        return state;
    PRF_USE(binary);
    struct prf_module module = empty_module(state);
    state->status = describe(binary, state, &module, false);
    conclude(binary, state, &module);
    return state;
}

const struct prf_format *prf_output_format(const struct prf_state *state)
{
    const struct prf_format *const wanted = state->wanted;
    return wanted && prf_module_converts_to(&state->module, wanted) ? wanted
                                                                    : state->module.records.format;
}

enum libprofile_status prf_set_version(struct prf_binary *binary, uint32_t version)
{
    struct prf_state *const state = prf_recognise(binary);
    const struct prf_format *const format = prf_format_of(version);
    if (version && !format)
        return LIBPROFILE_UNKNOWN_VERSION;
    if (format && !prf_module_converts_to(&state->module, format))
        return LIBPROFILE_CANNOT_CONVERT;
    state->wanted = format;
    return state->status;
}

uint64_t prf_fact(struct prf_binary *binary, enum prf_fact fact)
{
    const struct prf_module *const module = &prf_recognise(binary)->module;
    const struct prf_format *const format = module->records.format;
    switch (fact) {
    case PRF_FACT_VERSION_WORD:
        return *binary->version_word ? *binary->version_word : format->version;
    case PRF_FACT_RECORD_SIZE:
        return format->record.size;
    case PRF_FACT_FUNCTION_OFFSET:
        return format->record.function;
    case PRF_FACT_SITES_OFFSET:
        return format->record.sites;
    case PRF_FACT_IDS_SIZE:
        return prf_ids_size(module);
    }
    return 0;
}

uint64_t prf_count_records(struct prf_binary *binary, size_t size)
{
    return prf_record_count(prf_recognise(binary)->module.records.format, size);
}

uint8_t *prf_array_end(struct prf_binary *binary, enum prf_array_kind kind)
{
    const struct prf_bounds section =
        kind == PRF_COUNTER_ARRAY ? counters_of(binary) : binary->bitmap;
    const struct prf_bounds padding = binary->page_markers[kind].gap;
    if (!padding.end || padding.end != section.end)
        return section.end;
    /* Only the records can tell that shuffling has put counters there. */
    const struct prf_state *const state = binary->state;
    return state->module.array[kind].size == prf_span_of(section).size ? section.end
                                                                       : padding.begin;
}

struct prf_bounds prf_array_bounds(struct prf_binary *binary, enum prf_array_kind kind)
{
    struct prf_state *const state = binary->state;
    const struct prf_array *const array = &state->module.array[kind];
    uint8_t *const begin =
        kind == PRF_COUNTER_ARRAY ? counters_of(binary).begin : binary->bitmap.begin;
    state->program_may_write = true;
    if (PRF_LOAD(&state->recognised) && array->size && array->data != begin)
        return (struct prf_bounds){array->data, array->data + array->size};
    return (struct prf_bounds){begin, prf_array_end(binary, kind)};
}

bool prf_is_dumped(const struct prf_binary *binary)
{
    return PRF_LOAD(&((const struct prf_state *)binary->state)->dumped);
}

void prf_mark_dumped(struct prf_binary *binary, bool dumped)
{
    PRF_STORE(&((struct prf_state *)binary->state)->dumped, dumped);
}

void prf_reset_state(struct prf_state *state)
{
    PRF_STORE(&state->dumped, false);
    prf_module_reset(&state->module);
    state->timestamps = 0;
}

void prf_reset(struct prf_binary *binary)
{
    prf_reset_with_files(binary);
}

/* The format of a record as it was linked; NULL if a mixed module has no such record. */
static const struct prf_format *format_of_record(const struct prf_module *module,
                                                 const void *record)
{
    if (!module->version_map)
        return module->records.format;
    const size_t at = (uintptr_t)record - (uintptr_t)module->linked.data;
    return at < module->linked.size ? prf_mapped_format(module->version_map, at) : NULL;
}

void prf_count_value(uint64_t value, void *record, uint32_t site, uint64_t count,
                     struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    /* Recognition may have called the program's own, instrumented, memcpy. */
    if (!PRF_LOAD(&state->recognised) && PRF_LOAD(&state->recognising))
        return;
    prf_recognise(binary);
    const struct prf_format *const format = format_of_record(&state->module, record);
    if (record && format && !state->status)
        prf_values_add(&state->values, format, record, site, value, count);
}

void prf_set_value_limit(struct prf_binary *binary, uint32_t limit)
{
    struct prf_state *const state = binary->state;
    state->values.limit = (uint32_t)prf_min(limit, PRF_MAX_SITE_VALUES);
}

void prf_expect_sites(struct prf_binary *binary)
{
    prf_recognise(binary)->module.traits.has_sites = true;
}

void prf_stamp(struct prf_binary *binary, void *timestamp)
{
    struct prf_state *const state = binary->state;
    const uint64_t old = prf_load_u64(timestamp);
    if (old == 0 || old == UINT64_MAX)
        prf_store_u64(timestamp, PRF_ADD(&state->timestamps, 1));
}

const char *prf_status_text(enum libprofile_status status)
{
    static const char *const texts[] = {
        [LIBPROFILE_OK] = "success",
        [LIBPROFILE_UNKNOWN_VERSION] = "the raw version is not one of 5 to 11",
        [LIBPROFILE_MIXED_VERSIONS] = "the module mixes objects of different raw versions",
        [LIBPROFILE_CANNOT_CONVERT] = "that raw version cannot hold this kind of counter",
        [LIBPROFILE_NOT_A_PROFILE] = "the data is not a raw profile for this kind of processor",
        [LIBPROFILE_TRUNCATED] = "the profile is cut short",
        [LIBPROFILE_DAMAGED] = "the profile is damaged",
        [LIBPROFILE_OTHER_MODE] = "the profile has another kind of instrumentation",
        [LIBPROFILE_OTHER_MODULE] = "the profile is of another module",
        [LIBPROFILE_TEMPORAL] = "temporal profiles cannot be merged at run time",
        [LIBPROFILE_NO_ROOM] = "the buffer is too small",
        [LIBPROFILE_SINK_FAILED] = "the sink stopped the write",
    };
    return (size_t)status < PRF_LENGTH(texts) ? texts[status] : "unknown status";
}
