/* Reads profiles the way llvm-profdata does, from the numbers in facts.h alone. */
#include "specimen.h"

#include <string.h>

struct reader {
    const struct specimen *specimen;
    struct prf_span bytes;
    uint32_t version;
    size_t counter_size;
    uint8_t *ids, *records, *counters, *bitmap, *names, *vtables, *vtable_names, *values;
};

static size_t field(const struct reader *reader, enum prf_field name)
{
    return (size_t)header_field(reader->bytes.data, name);
}

static size_t to_eight(size_t size)
{
    return (size + 7) / 8 * 8;
}

static struct reader open_profile(const struct specimen *specimen, struct prf_span bytes)
{
    const uint64_t word = prf_load_u64(bytes.data + 8);
    struct reader at = {.specimen = specimen,
                        .bytes = bytes,
                        .version = (uint32_t)word,
                        .counter_size = word & BYTES ? 1 : 8};
    REQUIRE(prf_load_u64(bytes.data) == MAGIC && at.version >= OLDEST && at.version <= NEWEST);
    at.ids = bytes.data + header_size(at.version);
    at.records = at.ids + field(&at, PRF_IDS_SIZE);
    at.counters = at.records + field(&at, PRF_RECORD_COUNT) * record_facts(at.version).stride +
                  field(&at, PRF_PADDING_BEFORE_COUNTERS);
    at.bitmap = at.counters + field(&at, PRF_COUNTER_COUNT) * at.counter_size +
                field(&at, PRF_PADDING_AFTER_COUNTERS);
    at.names = at.bitmap + field(&at, PRF_BITMAP_SIZE) + field(&at, PRF_PADDING_AFTER_BITMAP);
    at.vtables = at.names + to_eight(field(&at, PRF_NAMES_SIZE));
    at.vtable_names = at.vtables + field(&at, PRF_VTABLE_COUNT) * VTABLE_SIZE;
    at.values = at.vtable_names + to_eight(field(&at, PRF_VTABLE_NAMES_SIZE));
    return at;
}

size_t values_offset(const uint8_t *profile)
{
    return (size_t)(open_profile(NULL, (struct prf_span){(uint8_t *)profile, 0}).values - profile);
}

static void check_padded(uint8_t *data, size_t size, struct prf_span expected)
{
    REQUIRE(prf_span_equal((struct prf_span){data, size}, expected));
    for (; size % 8; size++)
        REQUIRE(data[size] == 0);
}

static void check_fixed_parts(const struct reader *at)
{
    const struct prf_binary *const binary = &at->specimen->binary;
    const struct prf_span id = at->specimen->build_id;
    REQUIRE(at->values <= at->bytes.data + at->bytes.size);
    REQUIRE((at->counters - at->bytes.data) % 8 == 0 && (at->names - at->bytes.data) % 8 == 0);
    REQUIRE(field(at, PRF_LAST_VALUE_KIND) == record_facts(at->version).kinds - 1);
    REQUIRE(!field(at, PRF_UNIFORM_COUNT) && !field(at, PRF_PADDING_AFTER_UNIFORM));
    REQUIRE(field(at, PRF_IDS_SIZE) == (id.size && at->version > 5 ? 8 + to_eight(id.size) : 0));
    if (field(at, PRF_IDS_SIZE))
        check_padded(at->ids + 8, (size_t)prf_load_u64(at->ids), id);
    check_padded(at->names, field(at, PRF_NAMES_SIZE), prf_span_of(binary->names));
    if (at->version < 10)
        return;
    REQUIRE(field(at, PRF_VTABLE_COUNT) * VTABLE_SIZE == prf_span_of(binary->vtables).size);
    check_padded(at->vtable_names, field(at, PRF_VTABLE_NAMES_SIZE),
                 prf_span_of(binary->vtable_names));
}

static uint8_t *read_kind(const struct reader *at, uint8_t *data, uint32_t kind, size_t sites,
                          struct function_counts *counts)
{
    REQUIRE(prf_load_u32(data) == kind && prf_load_u32(data + 4) == sites);
    uint8_t *pair = data + 8 + to_eight(sites);
    for (size_t site = 0; site < sites; site++) {
        unsigned seen = 0;
        for (size_t left = data[8 + site]; left; left--, pair += 16) {
            size_t symbol = 0;
            while (value_of(field(at, PRF_NAMES_DELTA), kind, symbol) != prf_load_u64(pair))
                REQUIRE(++symbol < SYMBOLS);
            REQUIRE(!(seen >> symbol & 1));
            seen |= 1U << symbol;
            counts->values[kind][site][symbol] += prf_load_u64(pair + 8);
        }
    }
    return pair;
}

static void read_block(struct reader *at, const uint8_t *record,
                       const struct specimen_function *function, struct function_counts *counts)
{
    const struct record_facts facts = record_facts(at->version);
    size_t kinds = 0, used = 8;
    for (uint32_t kind = 0; kind < facts.kinds; kind++) {
        const size_t sites = prf_load_u16(record + facts.sites + 2 * (size_t)kind);
        REQUIRE(sites == function->sites[kind]);
        if (sites)
            used = (size_t)(read_kind(at, at->values + used, kind, sites, counts) - at->values);
        kinds += sites != 0;
    }
    if (!kinds)
        return;
    const size_t size = prf_load_u32(at->values);
    REQUIRE(size % 8 == 0 && size >= used && prf_load_u32(at->values + 4) == kinds);
    at->values += size;
    REQUIRE(at->values <= at->bytes.data + at->bytes.size);
}

static void read_record(struct reader *at, size_t number, struct counts *all)
{
    const struct record_facts facts = record_facts(at->version);
    const uint8_t *const record = at->records + number * facts.stride;
    const uint64_t index = prf_load_u64(record) - name_hash_of(0);
    REQUIRE(index < at->specimen->shape.functions);
    const struct specimen_function *const function = &at->specimen->function[index];
    struct function_counts *const counts = &all->of[index];
    REQUIRE(prf_load_u64(record + 8) == ~name_hash_of((size_t)index));
    REQUIRE(prf_load_u32(record + facts.counter_count) == function->counter_count);
    REQUIRE(prf_load_address(record + facts.function) ==
            value_of(field(at, PRF_NAMES_DELTA), LIBPROFILE_CALL_TARGETS, (size_t)index));

    const size_t self = at->version >= 8 ? number * facts.stride : 0;
    const size_t first = prf_load_address(record + 16) - field(at, PRF_COUNTERS_DELTA) + self;
    REQUIRE(first % at->counter_size == 0 &&
            first / at->counter_size + function->counter_count <= field(at, PRF_COUNTER_COUNT));
    for (size_t i = 0; i < function->counter_count; i++) {
        if (at->counter_size == 8) {
            counts->counters[i] += prf_load_u64(at->counters + first + 8 * i);
        } else {
            REQUIRE(at->counters[first + i] == 0 || at->counters[first + i] == 0xFF);
            counts->counters[i] |= at->counters[first + i] == 0;
        }
    }
    if (facts.bitmap_size) {
        const size_t bits =
            prf_load_address(record + facts.bitmap) - field(at, PRF_BITMAP_DELTA) + self;
        REQUIRE(prf_load_u32(record + facts.bitmap_size) == function->bitmap_size);
        for (size_t i = 0; i < function->bitmap_size; i++) {
            REQUIRE(bits + i < field(at, PRF_BITMAP_SIZE));
            counts->bitmap[i] |= at->bitmap[bits + i];
        }
    }
    read_block(at, record, function, counts);
}

size_t read_profile(const struct specimen *specimen, struct prf_span bytes, struct counts *counts)
{
    struct reader reader = open_profile(specimen, bytes);
    check_fixed_parts(&reader);
    for (size_t i = 0; i < field(&reader, PRF_RECORD_COUNT); i++)
        read_record(&reader, i, counts);
    return (size_t)(reader.values - bytes.data);
}

bool same_counts(const struct counts *a, const struct counts *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool profile_holds(const struct specimen *specimen, struct prf_span bytes,
                   const struct counts *expected)
{
    struct counts found = {0};
    return read_profile(specimen, bytes, &found) == bytes.size && same_counts(&found, expected);
}

void narrow_counts(struct counts *counts, uint32_t version)
{
    for (struct function_counts *of = counts->of; of < counts->of + MAX_FUNCTIONS; of++) {
        if (version < 9)
            prf_fill(of->bitmap, 0, sizeof of->bitmap);
        if (version < 10)
            prf_fill(of->values[LIBPROFILE_VTABLES], 0, sizeof of->values[0]);
    }
}
