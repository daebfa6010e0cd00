/* Modules that need a record copy: records of several versions, or that share counters. */
#include "unit.h"

#include "format/records.h"
#include "specimen.h"

#define V(version) (UINT32_C(1) << (version))

enum { MOST = 6, COUNTERS = 64 };

/* A record as a compiler would emit it. */
struct entry {
    uint32_t version;
    uint64_t name, code;
    uint32_t first, count; /* of counters */
    uint16_t sites;
};

struct linked {
    uint64_t counters[COUNTERS];
    uint64_t records[MOST * PRF_MAX_RECORD_SIZE / 8];
    uint8_t *record[MOST];
    uint64_t state[PRF_STATE_WORDS], word;
    unsigned hint;
    struct prf_page_markers page_markers[PRF_ARRAYS];
    uint64_t nodes[256];
    struct prf_bounds pool;
    struct prf_span build_id;
    struct prf_binary binary;
};

static struct linked *link_entries(const struct entry *entries, size_t count, size_t counters)
{
    static struct linked linked;
    linked = (struct linked){0};
    uint8_t *next = (uint8_t *)linked.records;
    for (size_t i = 0; i < count; i++) {
        const struct entry *const entry = &entries[i];
        const struct record_facts at = record_facts(entry->version);
        const uintptr_t origin = entry->version >= 8 ? (uintptr_t)next : 0;
        prf_store_u64(next, entry->name);
        prf_store_u64(next + 8, entry->code);
        prf_store_address(next + 16, (uintptr_t)&linked.counters[entry->first] - origin);
        prf_store_u32(next + at.counter_count, entry->count);
        prf_store_u16(next + at.sites, entry->sites);
        linked.record[i] = next;
        next += at.stride;
    }
    linked.pool = (struct prf_bounds){(uint8_t *)linked.nodes, (uint8_t *)(&linked.nodes + 1)};
    linked.binary = (struct prf_binary){
        .records = {(uint8_t *)linked.records, next},
        .counters = {(uint8_t *)linked.counters, (uint8_t *)(linked.counters + counters)},
        .page_markers = linked.page_markers,
        .node_pool = &linked.pool,
        .image = &linked.build_id,
        .version_word = &linked.word,
        .llvm_major = &linked.hint,
        .state = linked.state};
    return &linked;
}

static const struct prf_module *recognised(struct linked *linked)
{
    const struct prf_state *const state = prf_recognise(&linked->binary);
    assert_int_equal(state->status, LIBPROFILE_OK);
    return &state->module;
}

static size_t first_counter(const struct prf_module *module, size_t index)
{
    return prf_record_at(&module->records, index).counters_at / 8;
}

static prf_version_set newest_of(const struct linked *linked, uint64_t word)
{
    const struct prf_sections sections = {.records = prf_span_of(linked->binary.records),
                                          .counters = prf_span_of(linked->binary.counters)};
    return prf_map_versions(&sections, word, NULL);
}

TEST(any_three_versions_in_any_order)
{
    static const uint32_t versions[] = {7, 8, 10, 11};
    for (size_t choice = 0; choice < 64; choice++) {
        struct entry entries[3];
        uint32_t newest = 0;
        for (uint32_t i = 0; i < 3; i++) {
            /* Small hashes, which pass for counts in a longer format. */
            entries[i] = (struct entry){versions[choice >> 2 * i & 3], 1 + i, 0, 4 * i, 1 + i, 1};
            newest = (uint32_t)prf_max(newest, entries[i].version);
        }
        struct linked *const linked = link_entries(entries, 3, COUNTERS);
        linked->word = IR | entries[0].version;
        const struct prf_module *const module = recognised(linked);
        assert_int_equal(module->records.format->version, newest);
        assert_int_equal(module->records.count, 3);
        for (size_t i = 0; i < 3; i++) {
            prf_count_value(70 + i, linked->record[i], 0, 5, &linked->binary);
            const struct prf_record record = prf_record_at(&module->records, i);
            const struct prf_node *const node = prf_first_node(
                prf_site_heads(module->records.format, prf_record_bytes(&module->records, i)), 0);
            assert_int_equal(record.name_hash, entries[i].name);
            assert_int_equal(record.counter_count, entries[i].count);
            assert_int_equal(first_counter(module, i), entries[i].first);
            assert_true(node && node->value == 70 + i && node->count == 5);
        }
    }
}

TEST(bytes_that_can_be_read_in_two_ways_are_refused)
{
    const struct entry entries[] = {{8, 1, 0, 0, 1, 0}, {8, 1, 0, 1, 1, 0}, {7, 3, 0, 2, 1, 0}};
    struct linked *const linked = link_entries(entries, 3, COUNTERS);
    assert_int_equal(newest_of(linked, 0), V(8));
    /* Now the first is a record of version 10 too, and another follows that. */
    const struct record_facts at = record_facts(10);
    uint8_t *const sequel = linked->record[0] + at.stride;
    prf_store_address(sequel + 16, (uintptr_t)linked->counters);
    prf_store_u32(sequel + record_facts(7).counter_count, 1);
    prf_store_u32(linked->record[0] + at.counter_count, 1);
    assert_int_equal(newest_of(linked, 0), 0);
}

TEST(the_version_word_must_suit_every_object)
{
    const struct entry entries[] = {{8, 1, 0, 0, 1, 0}, {10, 2, 0, 1, 1, 0}};
    const struct linked *const linked = link_entries(entries, 2, COUNTERS);
    assert_int_equal(newest_of(linked, IR | 8), V(9) | V(10));
    assert_int_equal(newest_of(linked, IR | 11), 0);
    assert_int_equal(newest_of(linked, IR | BYTES | 8), 0);
    assert_int_equal(newest_of(linked, IR | LIBPROFILE_VARIANT_LOOP_ENTRIES | 10), 0);
}

TEST(a_bitmap_of_version_9_goes_into_no_later_version)
{
    for (uint32_t other = 8; other <= 11; other++) {
        const struct entry entries[] = {{9, 1, 0, 0, 1, 0}, {other, 2, 0, 1, 1, 0}};
        struct linked *const linked = link_entries(entries, 2, 2);
        uint8_t *const record = linked->record[0], *const bits = (uint8_t *)&linked->counters[2];
        prf_store_address(record + record_facts(9).bitmap, (uintptr_t)bits - (uintptr_t)record);
        prf_store_u32(record + record_facts(9).bitmap_size, 1);
        const struct prf_sections sections = {.records = prf_span_of(linked->binary.records),
                                              .counters = prf_span_of(linked->binary.counters),
                                              .bitmap = {bits, 1}};
        assert_int_equal(prf_map_versions(&sections, 0, NULL), other == 11 ? 0 : V(9));
    }
}

TEST(without_memory_nothing_changes)
{
    const struct entry mixed[] = {{8, 1, 0, 0, 1, 0}, {10, 2, 0, 1, 1, 0}};
    const struct entry shared[] = {{8, 1, 0, 0, 1, 0}, {8, 1, 0, 0, 1, 0}};
    host_is_out_of_memory = true;
    const enum libprofile_status status = prf_recognise(&link_entries(mixed, 2, 2)->binary)->status;
    const struct prf_module *const module = recognised(link_entries(shared, 2, 2));
    host_is_out_of_memory = false;
    assert_int_equal(status, LIBPROFILE_MIXED_VERSIONS);
    assert_int_equal(module->records.count, 2);
    assert_int_equal(first_counter(module, 1), 0);
}

TEST(one_version_in_order_needs_no_table)
{
    const struct entry entries[] = {{10, 1, 0, 0, 1, 0}, {10, 2, 0, 1, 1, 0}};
    struct linked *const linked = link_entries(entries, 2, 2);
    assert_ptr_equal(recognised(linked)->records.data, linked->records);
    assert_int_equal(linked->binary.heads_offset, record_facts(10).values);
}

TEST(a_duplicate_gets_unused_counters_or_is_left_out)
{
    const struct entry entries[] = {{10, 1, 0, 0, 2, 0},
                                    {10, 1, 0, 0, 2, 0},
                                    {10, 2, 0, 2, 1, 0},
                                    {10, 2, 0, 2, 1, 0},
                                    {10, 3, 0, 3, 1, 0}};
    const struct prf_module *module = recognised(link_entries(entries, 5, 6));
    assert_int_equal(module->records.count, 5);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(first_counter(module, i), i % 2 ? 4 : entries[i].first);
    const uint64_t signature = prf_module_signature(module, module->records.format);

    struct linked *const linked = link_entries(entries, 5, 6);
    linked->counters[5] = 1;
    module = recognised(linked);
    assert_int_equal(module->records.count, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(first_counter(module, i), entries[2 * i].first);
    assert_int_equal(prf_module_signature(module, module->records.format), signature);
}

TEST(different_bodies_are_left_alone_unless_all_lies_as_given)
{
    for (uint32_t first = 0; first < 2; first++) {
        const struct entry entries[] = {{10, 1, 7, first, 1, 0}, {10, 1, 8, first, 1, 0}};
        const struct prf_module *const module = recognised(link_entries(entries, 2, 2));
        assert_int_equal(first_counter(module, 0), first);
        assert_int_equal(first_counter(module, 1), 1);
    }
}

TEST(a_sampled_module_matches_its_pool_only_if_the_moved_records_are_duplicates)
{
    for (uint64_t name = 1; name <= 2; name++) {
        struct entry entries[] = {{10, 1, 0, 0, 1, 0},
                                  {10, 2, 0, 1, 1, 0},
                                  {10, 2, 0, 2, 1, 0},
                                  {10, 3, 0, 3, 1, 0},
                                  {10, name, 0, 4, 1, 0}};
        const struct prf_module *const pooled = recognised(link_entries(entries, 5, 5));
        struct prf_write_plan plan = prf_write_plan(pooled, pooled->records.format);
        const struct prf_span bytes = write_planned(&plan);
        struct prf_module module = *pooled;
        struct prf_profile profile;
        assert_int_equal(prf_profile_open(&profile, bytes), LIBPROFILE_OK);
        entries[2].first = 1;
        entries[4].first = 0;
        link_entries(entries, 5, 5);
        assert_int_equal(prf_profile_match(&profile, &module, PRF_SAME_MODULE), PRF_SAME_SIZES);
        module.sampled = true;
        assert_int_equal(prf_profile_match(&profile, &module, PRF_SAME_MODULE),
                         name == 1 ? PRF_SAME_MODULE : PRF_SAME_SIZES);
        free(bytes.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(any_three_versions_in_any_order),
        CASE(bytes_that_can_be_read_in_two_ways_are_refused),
        CASE(the_version_word_must_suit_every_object),
        CASE(a_bitmap_of_version_9_goes_into_no_later_version),
        CASE(without_memory_nothing_changes),
        CASE(one_version_in_order_needs_no_table),
        CASE(a_duplicate_gets_unused_counters_or_is_left_out),
        CASE(different_bodies_are_left_alone_unless_all_lies_as_given),
        CASE(a_sampled_module_matches_its_pool_only_if_the_moved_records_are_duplicates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
