#include "specimen.h"

#include <stdlib.h>

/* An image has, in a linker's order, the build id, the names, the code and the records. The places
 * of functions and vtables count from the names. */
enum { NAMES_AT = 32, RECORDS_AT = 256, FUNCTIONS_AT = 64, VTABLES_AT = 0x100000 };
enum { FUNCTION_SIZE = 16, VTABLE_BYTES = 24 };

struct shape full_shape(uint32_t version)
{
    return (struct shape){.version = version,
                          .variant = IR,
                          .functions = SYMBOLS,
                          .seed = 1,
                          .sites = true,
                          .bitmap = version >= 9,
                          .vtables = version >= 10,
                          .id_size = 20};
}

struct shape random_shape(uint64_t *seed)
{
    static const uint32_t versions[] = {5, 7, 8, 9, 10, 11};
    static const uint64_t variants[] = {0, IR, IR | LIBPROFILE_VARIANT_ENTRY_BLOCK, IR | BYTES};
    struct shape shape = {.version = versions[random_below(seed, PRF_LENGTH(versions))]};
    shape.variant = variants[random_below(seed, shape.version >= 8 ? 4 : 3)];
    shape.functions = 1 + random_below(seed, MAX_FUNCTIONS);
    shape.seed = random_word(seed);
    shape.sites = random_below(seed, 4) != 0;
    shape.bitmap = shape.version >= 9 && random_below(seed, 2);
    shape.vtables = shape.version >= 10 && shape.variant && random_below(seed, 2);
    shape.lazy_heads = random_below(seed, 4) == 0;
    shape.id_size = random_below(seed, 2) ? 0 : 1 + random_below(seed, 32);
    shape.gap = random_below(seed, 4) ? 0 : 8 + 8 * random_below(seed, 40);
    return shape;
}

uint64_t value_of(uintptr_t names, uint32_t kind, size_t symbol)
{
    if (kind == LIBPROFILE_CALL_TARGETS)
        return names + FUNCTIONS_AT + FUNCTION_SIZE * symbol;
    return kind == LIBPROFILE_VTABLES ? names + VTABLES_AT + 8 * symbol : symbol;
}

static size_t counter_size(const struct specimen *specimen)
{
    return specimen->shape.variant & BYTES ? 1 : 8;
}

static struct prf_bounds new_section(size_t size)
{
    if (!size)
        return (struct prf_bounds){0};
    uint8_t *const data = new_zeros(size).data;
    return (struct prf_bounds){data, data + size};
}

/* One object's uncompressed names. */
static struct prf_bounds put_names(uint8_t *at, uint64_t *seed)
{
    const size_t length = 5 + random_below(seed, 24);
    const struct prf_bounds names = {at, at + 2 + length};
    names.begin[0] = (uint8_t)length;
    for (size_t i = 0; i < length; i++)
        names.begin[2 + i] = (uint8_t)('a' + random_below(seed, 26));
    return names;
}

/* The second function is plain, and the first has all that the shape allows. */
static void choose_sizes(struct specimen_function *function, size_t index, struct shape shape,
                         uint64_t *seed)
{
    const size_t least = index == 0;
    function->counter_count = 1 + (uint32_t)random_below(seed, index == 2 ? MAX_COUNTERS : 5);
    if (index == 1)
        return;
    if (shape.bitmap)
        function->bitmap_size = (uint32_t)(least + random_below(seed, MAX_BITMAP));
    for (size_t kind = 0; shape.sites && kind < 2U + shape.vtables; kind++)
        function->sites[kind] = (uint16_t)(least + random_below(seed, 3));
    if (shape.sites && index == 3)
        function->sites[LIBPROFILE_COPY_SIZES] = MAX_SITES;
}

static void fill_record(const struct specimen *specimen, size_t index)
{
    const struct specimen_function *const function = &specimen->function[index];
    const struct record_facts at = record_facts(specimen->shape.version);
    uint8_t *const record = function->record;
    const uintptr_t origin = specimen->shape.version >= 8 ? (uintptr_t)record : 0;
    const uintptr_t names = (uintptr_t)specimen->binary.names.begin;
    prf_store_u64(record, name_hash_of(index));
    prf_store_u64(record + 8, ~name_hash_of(index));
    prf_store_address(record + 16, (uintptr_t)function->counters - origin);
    prf_store_address(record + at.function,
                      (uintptr_t)value_of(names, LIBPROFILE_CALL_TARGETS, index));
    prf_store_u32(record + at.counter_count, function->counter_count);
    for (size_t kind = 0; kind < at.kinds; kind++)
        prf_store_u16(record + at.sites + 2 * kind, function->sites[kind]);
    if (function->bitmap_size) {
        prf_store_address(record + at.bitmap, (uintptr_t)function->bitmap - origin);
        prf_store_u32(record + at.bitmap_size, function->bitmap_size);
    }
}

static void add_vtables(struct prf_binary *binary, uint64_t *seed)
{
    enum { VTABLES = SYMBOLS * 8 / VTABLE_BYTES };
    binary->vtables = new_section((size_t)VTABLES * VTABLE_SIZE);
    binary->vtable_names = put_names(new_zeros(32).data, seed);
    for (size_t i = 0; i < VTABLES; i++) {
        uint8_t *const vtable = binary->vtables.begin + i * VTABLE_SIZE;
        prf_store_u64(vtable, 77 + i);
        prf_store_address(vtable + 8,
                          (uintptr_t)binary->names.begin + VTABLES_AT + i * VTABLE_BYTES);
        prf_store_u32(vtable + 8 + sizeof(void *), VTABLE_BYTES);
    }
}

static uint8_t *place(uint8_t **next, size_t size)
{
    uint8_t *const start = *next;
    if (size)
        *next += size;
    return start;
}

static void link_functions(struct specimen *specimen)
{
    const struct shape shape = specimen->shape;
    struct prf_binary *const binary = &specimen->binary;
    const size_t bitmap_gap = shape.bitmap ? shape.gap : 0;
    size_t counters_size = shape.gap, bitmap_size = bitmap_gap;
    for (size_t i = 0; i < shape.functions; i++) {
        counters_size += specimen->function[i].counter_count * counter_size(specimen);
        bitmap_size += specimen->function[i].bitmap_size;
    }
    binary->counters = new_section(counters_size);
    binary->bitmap = new_section(bitmap_size);
    uint8_t *counters = binary->counters.begin, *bitmap = binary->bitmap.begin;
    for (size_t i = 0; i < shape.functions; i++) {
        struct specimen_function *const function = &specimen->function[i];
        function->record = binary->records.begin + i * record_facts(shape.version).stride;
        function->counters = place(&counters, function->counter_count * counter_size(specimen));
        function->bitmap = place(&bitmap, function->bitmap_size);
        fill_record(specimen, i);
        if (i == 0 && shape.gap) {
            specimen->page_markers[PRF_COUNTER_ARRAY].gap.begin = place(&counters, shape.gap);
            specimen->page_markers[PRF_COUNTER_ARRAY].gap.end = counters;
            specimen->page_markers[PRF_BITMAP_ARRAY].gap.begin = place(&bitmap, bitmap_gap);
            specimen->page_markers[PRF_BITMAP_ARRAY].gap.end = bitmap;
        }
    }
}

struct specimen *specimen_new(struct shape shape)
{
    static const unsigned releases[] = {12, 0, 13, 14, 18, 19, 23};
    struct specimen *const specimen = (void *)new_zeros(sizeof *specimen).data;
    const struct prf_span image =
        new_zeros(RECORDS_AT + shape.functions * record_facts(shape.version).stride);
    uint64_t seed = shape.seed;
    specimen->shape = shape;
    specimen->version_word = shape.variant ? shape.variant | shape.version : 0;
    specimen->llvm_major = releases[shape.version - OLDEST];
    specimen->node_pool = new_section(16384);
    specimen->binary =
        (struct prf_binary){.records = {image.data + RECORDS_AT, image.data + image.size},
                            .names = put_names(image.data + NAMES_AT, &seed),
                            .page_markers = specimen->page_markers,
                            .node_pool = &specimen->node_pool,
                            .image = &specimen->build_id,
                            .version_word = &specimen->version_word,
                            .llvm_major = &specimen->llvm_major};
    specimen->binary.state = new_zeros(PRF_STATE_WORDS * sizeof(uint64_t)).data;
    for (size_t i = 0; i < shape.functions; i++)
        choose_sizes(&specimen->function[i], i, shape, &seed);
    link_functions(specimen);
    if (shape.vtables)
        add_vtables(&specimen->binary, &seed);
    specimen->build_id = (struct prf_span){shape.id_size ? image.data : NULL, shape.id_size};
    random_fill(&seed, specimen->build_id.data, shape.id_size);
    specimen_restart(specimen);
    return specimen;
}

static void fill_section(struct prf_bounds section, uint8_t byte)
{
    prf_fill(section.begin, byte, prf_span_of(section).size);
}

void specimen_restart(struct specimen *specimen)
{
    struct prf_binary *const binary = &specimen->binary;
    binary->heads_offset = 0;
    prf_fill(binary->state, 0, PRF_STATE_WORDS * sizeof(uint64_t));
    fill_section(specimen->node_pool, 0);
    fill_section(binary->counters, specimen->shape.variant & BYTES ? 0xFF : 0);
    fill_section(binary->bitmap, 0);
    /* So that padding which reaches a profile shows up as counts. */
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++)
        fill_section(specimen->page_markers[kind].gap, 0x5A);
    for (size_t i = 0; i < specimen->shape.functions; i++) {
        struct specimen_function *const function = &specimen->function[i];
        const bool has_heads = specimen->shape.sites && !specimen->shape.lazy_heads;
        prf_fill(function->heads, 0, sizeof function->heads);
        prf_store_address(function->record + record_facts(specimen->shape.version).values,
                          has_heads ? (uintptr_t)function->heads : 0);
    }
}

void specimen_free(struct specimen *specimen)
{
    const struct prf_binary *const binary = &specimen->binary;
    void *const parts[] = {binary->records.begin - RECORDS_AT,
                           binary->counters.begin,
                           binary->bitmap.begin,
                           binary->vtables.begin,
                           binary->vtable_names.begin,
                           specimen->node_pool.begin,
                           binary->state,
                           specimen};
    for (size_t i = 0; i < PRF_LENGTH(parts); i++)
        free(parts[i]);
}

void specimen_count(struct specimen *specimen, size_t function, uint32_t kind, uint32_t site,
                    size_t symbol, uint64_t count)
{
    for (uint32_t earlier = 0; earlier < kind; earlier++)
        site += specimen->function[function].sites[earlier];
    prf_count_value(value_of((uintptr_t)specimen->binary.names.begin, kind, symbol),
                    specimen->function[function].record, site, count, &specimen->binary);
}

void specimen_call(struct specimen *specimen, size_t index, uint64_t *seed, struct counts *model)
{
    const struct specimen_function *const function = &specimen->function[index];
    struct function_counts *const counts = &model->of[index];
    for (size_t i = 0; i < function->counter_count; i++) {
        if (i && random_below(seed, 3) == 0)
            continue;
        if (counter_size(specimen) == 1) {
            function->counters[i] = 0;
            counts->counters[i] = 1;
        } else {
            const uint64_t count = 1 + (random_word(seed) >> 24);
            uint8_t *const counter = function->counters + 8 * i;
            prf_store_u64(counter, prf_load_u64(counter) + count);
            counts->counters[i] += count;
        }
    }
    for (size_t i = 0; i < function->bitmap_size; i++) {
        const uint8_t bit = (uint8_t)(1U << random_below(seed, 8));
        function->bitmap[i] |= bit;
        counts->bitmap[i] |= bit;
    }
    for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++) {
        const size_t symbols = kind ? SYMBOLS : prf_min(SYMBOLS, specimen->shape.functions);
        for (uint32_t site = 0; site < function->sites[kind]; site++) {
            for (size_t values = random_below(seed, 4); values; values--) {
                const size_t symbol = random_below(seed, symbols);
                const uint64_t count = 1 + (random_word(seed) >> 24);
                specimen_count(specimen, index, kind, site, symbol, count);
                counts->values[kind][site][symbol] += count;
            }
        }
    }
}

void specimen_run(struct specimen *specimen, uint64_t *seed, struct counts *model)
{
    for (size_t i = 0; i < specimen->shape.functions; i++)
        if (random_below(seed, 4))
            specimen_call(specimen, i, seed, model);
}

struct filling_sink {
    struct prf_sink sink;
    struct prf_span rest;
};

static bool fill(struct prf_sink *sink, const void *data, size_t size)
{
    struct filling_sink *const filling = (struct filling_sink *)sink;
    REQUIRE(size <= filling->rest.size);
    prf_copy_or_zero(filling->rest.data, data, size);
    filling->rest = prf_span_from(filling->rest, size);
    return true;
}

struct prf_span write_planned(struct prf_write_plan *plan)
{
    prf_lay_out(plan);
    const struct prf_span bytes = new_zeros(plan->size);
    prf_fill(bytes.data, 0xEE, bytes.size);
    struct filling_sink filling = {{fill}, bytes};
    REQUIRE(prf_write(plan, &filling.sink) && !filling.rest.size);
    return bytes;
}

struct prf_span specimen_write(struct specimen *specimen, uint32_t version)
{
    struct prf_write_plan plan = prf_write_plan(module_of(specimen), prf_format_of(version));
    return write_planned(&plan);
}

bool specimen_holds(struct specimen *specimen, const struct counts *expected)
{
    const struct prf_span bytes = specimen_write(specimen, specimen->shape.version);
    const bool kept_files = profile_holds(specimen, bytes, expected);
    free(bytes.data);
    return kept_files;
}
