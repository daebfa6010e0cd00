/* Recognises a loaded module from its sections, and serves the API calls that need no file. */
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

/* Takes live mode's padding out of a section, so that linking with it changes no profile. In the
 * middle of the section it becomes `gap`, cut to a multiple of `unit`; if that is zero, it
 * stays. */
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

/* In COFF the bounds are one-byte markers, with alignment between them and the counters. */
static struct prf_bounds bounds_of(const struct prf_binary *binary, enum prf_array_kind kind)
{
    struct prf_bounds bounds = kind == PRF_COUNTER_ARRAY ? binary->counters : binary->bitmap;
    if (PRF_OWN_COFF_PADDING != 0 && kind == PRF_COUNTER_ARRAY && bounds.begin != bounds.end) {
        const size_t unit = prf_counter_size(*binary->version_word);
        bounds.begin += -(uintptr_t)bounds.begin % unit;
        const size_t size = bounds.end > bounds.begin ? prf_span_of(bounds).size : 0;
        bounds.end = bounds.begin + size / unit * unit;
    }
    return bounds;
}

static struct prf_sections sections_of(const struct prf_binary *binary)
{
    struct prf_sections sections = {.records = prf_span_of(binary->records)};
    /* With no records, readers take the offsets from the binary, so no gap may be closed. */
    const size_t unit = sections.records.size ? 1 : 0;
    const uint64_t word = *binary->version_word;
    const size_t counter_size = word & LIBPROFILE_VARIANT_TEMPORAL ? 8 : prf_counter_size(word);
    sections.counters = without_padding(bounds_of(binary, PRF_COUNTER_ARRAY),
                                        binary->page_markers[PRF_COUNTER_ARRAY].gap,
                                        unit * counter_size, &sections.counters_gap);
    sections.bitmap = without_padding(binary->bitmap, binary->page_markers[PRF_BITMAP_ARRAY].gap,
                                      unit, &sections.bitmap_gap);
    return sections;
}

static const struct prf_format *choose_format(const struct prf_binary *binary,
                                              struct prf_state *state, prf_version_set candidates,
                                              bool mixed)
{
    state->evidence = *binary->version_word ? "the compiler's version symbol" : "its records";
    if (!(candidates & (candidates - 1)))
        return prf_likeliest_format(candidates);

    /* Keep what sampling chose, as a sandbox may no longer let us read the module's file. */
    if (state->module.sampled && prf_set_has(candidates, state->module.records.format))
        return state->module.records.format;

    state->evidence = "the raw_version option";
    if (prf_set_has(candidates, state->wanted))
        return state->wanted;

    state->evidence = "the link-time hint";
    const struct prf_format *format = prf_format_of_llvm(*binary->llvm_major);
    if (prf_set_has(candidates, format))
        return format;

    /* Sampling missed the mixed versions, so we are in a save, with no stack to read .comment. */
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

/* For when a linker that shuffles sections has put counters inside what we took for padding. */
static void keep_padding(const struct prf_binary *binary, struct prf_sections *sections)
{
    sections->counters = prf_span_of(bounds_of(binary, PRF_COUNTER_ARRAY));
    sections->bitmap = prf_span_of(binary->bitmap);
    sections->counters_gap = sections->bitmap_gap = (struct prf_gap){0};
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
    prf_version_set newest = prf_map_versions(sections, *binary->version_word, map.data);
    if (!newest) {
        keep_padding(binary, sections);
        newest = prf_map_versions(sections, *binary->version_word, map.data);
    }
    if (!newest)
        prf_release(&map);
    module->version_map = map.data;
    return newest;
}

/* How much of a large module's records sampling checks: a whole number of them in any version. */
enum { SAMPLE_SIZE = 2 * 64 * 9 * 5 * 7 };

static enum libprofile_status describe(const struct prf_binary *binary, struct prf_state *state,
                                       struct prf_module *module, bool may_sample)
{
    const uint64_t word = *binary->version_word;
    if (word && !prf_format_of((uint32_t)word))
        return LIBPROFILE_UNKNOWN_VERSION;
    struct prf_sections sections = sections_of(binary), sample = sections;
    /* Any record's bitmap may decide the version, and the value hooks need all records checked. */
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
                            choose_format(binary, state, candidates, module->version_map != NULL));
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

static void examine(struct prf_binary *binary, bool may_sample)
{
    struct prf_state *const state = binary->state;
    struct prf_module module = empty_module(state);
    state->status = describe(binary, state, &module, may_sample);
    state->module = state->status ? empty_module(state) : module;
    if (!state->status && !module.sampled && !module.version_map && !state->values.atomic)
        binary->heads_offset = module.records.format->record.values;
}

/* Takes no lock, as it may run in a signal handler. Threads that race store equal values. */
static struct prf_state *recognise_once(struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    if (PRF_LOAD(&state->recognised))
        return state;
    PRF_USE(binary);
    PRF_STORE(&state->recognising, true);
    state->values.spare[0] = prf_span_of(binary->nodes);
    struct prf_span pool = prf_span_of(*binary->node_pool);
    if (PRF_INDEX_POOL_SIZE != 0 && pool.size >= PRF_INDEX_POOL_SIZE) {
        pool.size -= PRF_INDEX_POOL_SIZE;
        state->values.index_pool = pool.data + pool.size;
    }
    state->values.spare[1] = pool;
    examine(binary, true);
    PRF_STORE(&state->recognised, true);
    return state;
}

struct prf_state *prf_recognise_by_sample(struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    if (!state->opened)
        prf_begin_use(binary);
    state->opened = true;
    return recognise_once(binary);
}

struct prf_state *prf_recognise(struct prf_binary *binary)
{
    struct prf_state *const state = recognise_once(binary);
    if (state->module.sampled) {
        PRF_USE(binary);
        examine(binary, false);
    }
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
    const uint64_t facts[] = {[PRF_FACT_VERSION_WORD] =
                                  *binary->version_word ? *binary->version_word : format->version,
                              [PRF_FACT_RECORD_SIZE] = format->record.size,
                              [PRF_FACT_FUNCTION_OFFSET] = format->record.function,
                              [PRF_FACT_SITES_OFFSET] = format->record.sites,
                              [PRF_FACT_IDS_SIZE] = prf_ids_size(module)};
    return facts[fact];
}

uint64_t prf_count_records(struct prf_binary *binary, size_t size)
{
    return prf_record_count(prf_recognise(binary)->module.records.format, size);
}

uint8_t *prf_array_end(struct prf_binary *binary, enum prf_array_kind kind)
{
    const struct prf_bounds section = bounds_of(binary, kind);
    const struct prf_bounds padding = binary->page_markers[kind].gap;
    if (!padding.end || padding.end != section.end)
        return section.end;
    /* The padding is left out, unless recognition found that the linker put counters in it. */
    const struct prf_state *const state = binary->state;
    const bool has_counters = state->module.array[kind].size == prf_span_of(section).size;
    return has_counters ? section.end : padding.begin;
}

struct prf_bounds prf_array_bounds(struct prf_binary *binary, enum prf_array_kind kind)
{
    struct prf_state *const state = binary->state;
    const struct prf_array *const array = &state->module.array[kind];
    uint8_t *const begin = bounds_of(binary, kind).begin;
    state->program_may_write = true;
    prf_tell_threads(state, PRF_COUNTERS_EXPOSED, NULL);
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
    prf_tell_threads(state, PRF_COUNTS_NEEDED, NULL);
    PRF_STORE(&state->dumped, false);
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++)
        prf_array_clear(&state->module.array[kind]);
    prf_values_clear(state->module.values);
    state->timestamps = 0;
}

void prf_reset(struct prf_binary *binary)
{
    prf_reset_with_files(binary);
}

void prf_count_value(uint64_t value, void *record, uint32_t site, uint64_t count,
                     struct prf_binary *binary)
{
    struct prf_state *const state = binary->state;
    /* Recognition may call the program's instrumented memcpy, which would recurse to here. */
    if (!PRF_LOAD(&state->recognised) && PRF_LOAD(&state->recognising))
        return;
    const struct prf_module *const module = &prf_recognise(binary)->module;
    const struct prf_format *const format =
        prf_linked_format(module, (uintptr_t)record - (uintptr_t)module->linked.data);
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
    /* In the order of the enum. A table of pointers would need a relocation for each. */
    const char *text = "success\0"
                       "the raw version is not one of 5 to 11\0"
                       "the module mixes objects of different raw versions\0"
                       "that raw version cannot hold this kind of counter\0"
                       "the data is not a raw profile for this kind of processor\0"
                       "the profile is cut short\0"
                       "the profile is damaged\0"
                       "the profile has another kind of instrumentation\0"
                       "the profile is of another module\0"
                       "temporal profiles cannot be merged at run time\0"
                       "the buffer is too small\0"
                       "the sink stopped the write\0";
    for (size_t skip = (size_t)status; skip && *text; skip--)
        while (*text++) {
        }
    return *text ? text : "unknown status";
}
