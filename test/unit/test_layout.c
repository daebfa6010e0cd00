/* Headers, records and the places of a profile's parts, in every version. */
#include "unit.h"

#include "specimen.h"

TEST(headers_have_their_sizes_and_fields)
{
    for (uint32_t version = OLDEST; version <= NEWEST; version++) {
        const struct prf_format *const format = prf_format_of(version);
        assert_int_equal(format->version, version);
        assert_int_equal(format->header_size, header_size(version));
        size_t fields = 0;
        for (enum prf_field field = 0; field < PRF_FIELDS; field++) {
            assert_int_equal(format->field_at[field], 8 * header_word(version, field));
            fields += prf_has_field(format, field);
        }
        assert_int_equal(8 * fields, header_size(version));
    }
}

TEST(records_have_their_strides_and_offsets)
{
    for (uint32_t version = OLDEST; version <= NEWEST; version++) {
        const struct prf_format *const format = prf_format_of(version);
        const struct record_facts facts = record_facts(version);
        assert_int_equal(format->record.size, facts.stride);
        assert_int_equal(format->record.value_kinds, facts.kinds);
        assert_int_equal(format->record.bitmap, facts.bitmap);
        assert_int_equal(format->record.function, facts.function);
        assert_int_equal(format->record.values, facts.values);
        assert_int_equal(format->record.counter_count, facts.counter_count);
        assert_int_equal(format->record.sites, facts.sites);
        assert_int_equal(format->record.bitmap_size, facts.bitmap_size);
        assert_int_equal(format->relative_counters, version >= 8);
    }
}

TEST(unknown_versions_have_no_format)
{
    static const uint32_t versions[] = {0, 4, 12, 256 + 10, UINT32_MAX};
    for (size_t i = 0; i < PRF_LENGTH(versions); i++)
        assert_null(prf_format_of(versions[i]));
}

TEST(each_release_has_its_version)
{
    static const uint8_t versions[] = {5, 5, 7, 8, 8, 8, 8, 9, 10, 10, 10, 10, 11};
    assert_null(prf_format_of_llvm(0));
    assert_null(prf_format_of_llvm(10));
    for (uint32_t i = 0; i < PRF_LENGTH(versions); i++)
        assert_ptr_equal(prf_format_of_llvm(11 + i), prf_format_of(versions[i]));
}

TEST(record_counts_round_up)
{
    for (uint32_t version = OLDEST; version <= NEWEST; version++) {
        const struct prf_format *const format = prf_format_of(version);
        const size_t stride = record_facts(version).stride;
        assert_int_equal(prf_record_count(format, 0), 0);
        for (size_t count = 1; count < 5; count++) {
            assert_int_equal(prf_record_count(format, count * stride), count);
            assert_int_equal(prf_record_count(format, count * stride - 4), count);
        }
    }
}

TEST(headers_survive_encoding)
{
    for (uint32_t version = OLDEST; version <= NEWEST; version++) {
        struct prf_layout layout, decoded;
        prf_layout_init(&layout, prf_format_of(version), IR);
        for (enum prf_field field = PRF_IDS_SIZE; field < PRF_LAST_VALUE_KIND; field++)
            layout.field[field] = header_word(version, field) ? UINT64_MAX - field : 0;
        uint8_t *const header = new_zeros(header_size(version)).data;
        prf_layout_encode(&layout, header);
        assert_int_equal(header_field(header, PRF_MAGIC_WORD), MAGIC);
        assert_int_equal(header_field(header, PRF_VERSION_WORD), IR | version);
        assert_int_equal(header_field(header, PRF_LAST_VALUE_KIND), version < 10 ? 1 : 2);
        for (enum prf_field field = 0; field < PRF_FIELDS; field++)
            assert_int_equal(header_field(header, field), layout.field[field]);
        prf_layout_decode(&decoded, layout.format, header);
        assert_memory_equal(decoded.field, layout.field, sizeof layout.field);
        free(header);
    }
}

static struct prf_layout layout_with_every_part(void)
{
    struct prf_layout layout;
    prf_layout_init(&layout, prf_format_of(11), BYTES);
    layout.field[PRF_IDS_SIZE] = 32;
    layout.field[PRF_RECORD_COUNT] = 3;
    layout.field[PRF_COUNTER_COUNT] = 13;
    layout.field[PRF_BITMAP_SIZE] = 2;
    layout.field[PRF_UNIFORM_COUNT] = 4;
    layout.field[PRF_NAMES_SIZE] = 17;
    layout.field[PRF_VTABLE_COUNT] = 2;
    layout.field[PRF_VTABLE_NAMES_SIZE] = 1;
    return layout;
}

TEST(parts_follow_each_other_padded_to_eight)
{
    const size_t room[PRF_PARTS] = {32, 3 * record_facts(11).stride, 16, 8, 32,
                                    24, (size_t)2 * VTABLE_SIZE,     8};
    struct prf_layout layout = layout_with_every_part();
    prf_layout_pad(&layout, 8, 0);
    size_t at = 152;
    for (size_t part = 0; part < PRF_PARTS; at += room[part++])
        assert_int_equal(layout.part[part].at, at);
    assert_int_equal(layout.values_at, at);
    assert_true(prf_layout_place(&layout, at));
    assert_false(prf_layout_place(&layout, at - 1));
}

TEST(page_padding_allows_for_the_place_in_the_file)
{
    for (size_t start = 0; start < 8192; start += 8) {
        struct prf_layout layout = layout_with_every_part();
        prf_layout_pad(&layout, 4096, start);
        assert_int_equal((start + layout.part[PRF_COUNTERS].at) % 4096, 0);
        assert_true(layout.field[PRF_PADDING_BEFORE_COUNTERS] < 4096);
        assert_int_equal(layout.part[PRF_BITMAP].at, layout.part[PRF_COUNTERS].at + 4096);
        assert_int_equal(layout.part[PRF_UNIFORM_COUNTERS].at, layout.part[PRF_BITMAP].at + 4096);
    }
}

TEST(sizes_that_would_wrap_around_do_not_fit)
{
    static const enum prf_field sizes[] = {
        PRF_IDS_SIZE,      PRF_RECORD_COUNT,           PRF_PADDING_BEFORE_COUNTERS,
        PRF_COUNTER_COUNT, PRF_PADDING_AFTER_COUNTERS, PRF_BITMAP_SIZE,
        PRF_UNIFORM_COUNT, PRF_PADDING_AFTER_BITMAP,   PRF_PADDING_AFTER_UNIFORM,
        PRF_NAMES_SIZE,    PRF_VTABLE_COUNT,           PRF_VTABLE_NAMES_SIZE};
    static const uint64_t huge[] = {UINT64_MAX, UINT64_MAX - 7, UINT64_C(1) << 63,
                                    UINT64_C(1) << 61, UINT64_C(1) << 32};
    for (size_t i = 0; i < PRF_LENGTH(sizes); i++) {
        for (size_t j = 0; j < PRF_LENGTH(huge); j++) {
            struct prf_layout layout;
            prf_layout_init(&layout, prf_format_of(11), 0);
            layout.field[sizes[i]] = huge[j];
            assert_false(prf_layout_place(&layout, 1 << 20));
        }
    }
}

TEST(signatures_follow_the_formula_of_their_version)
{
    enum { NODES = 10 };
    static _Alignas(8) uint8_t nodes[NODES * BY_WIDTH(24, 20)];
    struct specimen *const specimen = specimen_new(full_shape(8));
    specimen->binary.nodes = (struct prf_bounds){nodes, nodes + sizeof nodes};
    const uint64_t names = prf_span_of(specimen->binary.names).size;
    const uint64_t counters = prf_span_of(specimen->binary.counters).size / 8;
    const uint64_t base = (names << 40) + (counters << 30) + (specimen->shape.functions << 20) +
                          ((NODES + 1024) << 10) + name_hash_of(0);
    for (uint32_t version = OLDEST; version <= NEWEST; version++)
        assert_int_equal(prf_module_signature(module_of(specimen), prf_format_of(version)),
                         base + (version >= 7 ? IR | version : 0) + (version >= 8 ? MAGIC : 0));
    specimen_free(specimen);
}

TEST(padding_for_live_mode_leaves_the_signature_alone)
{
    struct shape shape = full_shape(10);
    struct specimen *const plain = specimen_new(shape);
    shape.gap = 64;
    struct specimen *const padded = specimen_new(shape);
    assert_int_equal(prf_module_signature(module_of(plain), prf_format_of(10)),
                     prf_module_signature(module_of(padded), prf_format_of(10)));
    specimen_free(plain);
    specimen_free(padded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(headers_have_their_sizes_and_fields),
        CASE(records_have_their_strides_and_offsets),
        CASE(unknown_versions_have_no_format),
        CASE(each_release_has_its_version),
        CASE(record_counts_round_up),
        CASE(headers_survive_encoding),
        CASE(parts_follow_each_other_padded_to_eight),
        CASE(page_padding_allows_for_the_place_in_the_file),
        CASE(sizes_that_would_wrap_around_do_not_fit),
        CASE(signatures_follow_the_formula_of_their_version),
        CASE(padding_for_live_mode_leaves_the_signature_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
