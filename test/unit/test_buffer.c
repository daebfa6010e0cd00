/* What a buffer must be like to be merged, and the fixed size that the size call returns. */
#include "unit.h"

#include "specimen.h"

#include <pthread.h>

static uint64_t seed = 1;

/* Checks and merges `bytes`, and frees them. A refusal must leave the module as it was. */
static void assert_status(struct specimen *specimen, struct prf_span bytes,
                          enum libprofile_status status)
{
    const struct prf_span before = specimen_write(specimen, specimen->shape.version);
    assert_int_equal(prf_buffer_check(&specimen->binary, bytes.data, bytes.size), status);
    assert_int_equal(prf_buffer_merge(&specimen->binary, bytes.data, bytes.size), status);
    const struct prf_span after = specimen_write(specimen, specimen->shape.version);
    assert_int_equal(prf_span_equal(before, after), status != LIBPROFILE_OK);
    free(before.data);
    free(after.data);
    free(bytes.data);
}

static struct specimen *after_a_call(struct shape shape)
{
    struct specimen *const specimen = specimen_new(shape);
    specimen_call(specimen, 0, &seed, &(struct counts){0});
    return specimen;
}

TEST(each_flaw_has_its_status)
{
    struct specimen *const specimen = after_a_call(full_shape(10));
    struct prf_write_plan plan = prf_write_plan(module_of(specimen), prf_format_of(10));
    prf_lay_out(&plan);
    const struct record_facts facts = record_facts(10);
    const size_t last = plan.layout.part[PRF_RECORDS].at + (SYMBOLS - 1) * facts.stride;
    const size_t values = plan.layout.values_at;
    const struct {
        size_t at;
        uint64_t bits;
        enum libprofile_status status;
    } flaws[] = {
        {0, LIBPROFILE_MAGIC_64 ^ LIBPROFILE_MAGIC_32, LIBPROFILE_NOT_A_PROFILE},
        {8, 16, LIBPROFILE_UNKNOWN_VERSION},
        {8, IR, LIBPROFILE_OTHER_MODE},
        {8, UINT64_C(1) << 40, LIBPROFILE_OTHER_MODE},
        {8 * header_word(10, PRF_LAST_VALUE_KIND), 1, LIBPROFILE_DAMAGED},
        {8 * header_word(10, PRF_RECORD_COUNT), UINT64_C(1) << 58, LIBPROFILE_TRUNCATED},
        {8 * header_word(10, PRF_COUNTERS_DELTA), 8, LIBPROFILE_OTHER_MODULE},
        {8 * header_word(10, PRF_BITMAP_DELTA), 1, LIBPROFILE_OTHER_MODULE},
        {header_size(10), 64, LIBPROFILE_DAMAGED},
        {last, 1, LIBPROFILE_OTHER_MODULE},
        {last + 8, 1, LIBPROFILE_OTHER_MODULE},
        {last + 16, 8, LIBPROFILE_OTHER_MODULE},
        {last + facts.counter_count, 1, LIBPROFILE_OTHER_MODULE},
        {last + facts.sites, 1, LIBPROFILE_OTHER_MODULE},
        {plan.layout.part[PRF_NAMES].at, 1, LIBPROFILE_OTHER_MODULE},
        {plan.layout.part[PRF_VTABLES].at, 1, LIBPROFILE_OTHER_MODULE},
        {plan.layout.part[PRF_VTABLE_NAMES].at, 1, LIBPROFILE_OTHER_MODULE},
        {values, 4, LIBPROFILE_DAMAGED},
        {values, UINT64_C(1) << 32, LIBPROFILE_DAMAGED},
        {values + 8, 1, LIBPROFILE_DAMAGED},
        {values + 8, UINT64_C(1) << 32, LIBPROFILE_DAMAGED},
        {values + 16, UINT64_C(0x8080808080808080), LIBPROFILE_DAMAGED},
    };
    for (size_t i = 0; i < PRF_LENGTH(flaws); i++) {
        const struct prf_span bytes = write_planned(&plan);
        uint8_t *const word = bytes.data + flaws[i].at;
        prf_store_u64(word, prf_load_u64(word) ^ flaws[i].bits);
        assert_status(specimen, bytes, flaws[i].status);
    }
    assert_status(specimen, (struct prf_span){NULL, plan.size}, LIBPROFILE_TRUNCATED);
    assert_status(specimen, write_planned(&plan), LIBPROFILE_OK);
    specimen_free(specimen);
}

TEST(another_module_is_refused)
{
    struct shape shape = full_shape(10);
    struct specimen *const ours = after_a_call(shape);
    shape.functions--;
    struct specimen *const theirs = after_a_call(shape);
    assert_status(ours, specimen_write(theirs, 10), LIBPROFILE_OTHER_MODULE);
    assert_status(theirs, specimen_write(ours, 10), LIBPROFILE_OTHER_MODULE);
    specimen_free(ours);
    specimen_free(theirs);
}

TEST(a_repeated_copy_size_is_damage)
{
    struct specimen *const specimen =
        specimen_new((struct shape){.version = 8, .variant = IR, .functions = 1, .sites = true});
    const uint32_t last_site = specimen->function[0].sites[LIBPROFILE_COPY_SIZES] - 1U;
    specimen_count(specimen, 0, LIBPROFILE_COPY_SIZES, last_site, 1, 10);
    specimen_count(specimen, 0, LIBPROFILE_COPY_SIZES, last_site, 2, 20);
    const struct prf_span bytes = specimen_write(specimen, 8);
    prf_store_u64(bytes.data + bytes.size - 16, 1);
    assert_status(specimen, bytes, LIBPROFILE_DAMAGED);
    specimen_free(specimen);
}

TEST(a_buffer_without_values_may_lie_in_a_larger_space)
{
    struct specimen *const specimen = after_a_call(full_shape(10));
    const struct prf_span bytes = specimen_write(specimen, 10);
    const struct prf_span values = prf_span_from(bytes, values_offset(bytes.data));
    prf_fill(values.data, 0, values.size);
    assert_status(specimen, bytes, LIBPROFILE_OK);
    specimen_free(specimen);
}

TEST(temporal_profiles_are_not_merged)
{
    struct shape shape = full_shape(10);
    shape.variant |= LIBPROFILE_VARIANT_TEMPORAL;
    struct specimen *const specimen = after_a_call(shape);
    assert_status(specimen, specimen_write(specimen, 10), LIBPROFILE_TEMPORAL);
    specimen_free(specimen);
}

TEST(with_correlation_the_build_id_tells_modules_apart)
{
    struct specimen *const specimen =
        after_a_call((struct shape){.version = 10,
                                    .variant = IR | LIBPROFILE_VARIANT_DEBUG_INFO,
                                    .functions = 3,
                                    .id_size = 8});
    specimen->binary.records.end = specimen->binary.records.begin;
    const struct prf_span bytes = specimen_write(specimen, 10);
    assert_int_equal(header_field(bytes.data, PRF_RECORD_COUNT), 0);
    assert_int_equal(header_field(bytes.data, PRF_NAMES_SIZE), 0);
    assert_int_equal(header_field(bytes.data, PRF_COUNTERS_DELTA), 0);
    assert_int_equal(header_field(bytes.data, PRF_NAMES_DELTA), 0);
    assert_status(specimen, new_copy(bytes.data, bytes.size), LIBPROFILE_OK);
    bytes.data[header_size(10) + 8] ^= 1;
    assert_status(specimen, bytes, LIBPROFILE_OTHER_MODULE);
    specimen_free(specimen);
}

TEST(a_buffer_that_is_too_small_is_not_touched)
{
    struct specimen *const specimen = after_a_call(full_shape(10));
    size_t size = 0;
    assert_int_equal(prf_buffer_write(&specimen->binary, NULL, 0, &size), LIBPROFILE_NO_ROOM);
    const struct prf_span bytes = new_zeros(size);
    assert_int_equal(prf_buffer_write(&specimen->binary, bytes.data, size - 1, NULL),
                     LIBPROFILE_NO_ROOM);
    assert_true(prf_is_filled(bytes.data, size, 0));
    assert_int_equal(prf_buffer_write(&specimen->binary, bytes.data, size, NULL), LIBPROFILE_OK);
    assert_status(specimen, bytes, LIBPROFILE_OK);
    specimen_free(specimen);
}

static void assert_write_keeps_to(struct specimen *specimen, size_t size,
                                  const struct counts *expected)
{
    enum { MARGIN = 4096 };
    const struct prf_span space = new_zeros(size + MARGIN);
    prf_fill(space.data, 0xEE, space.size);
    assert_int_equal(prf_buffer_write_fixed(&specimen->binary, NULL, space.data), 0);
    assert_true(prf_is_filled(space.data + size, MARGIN, 0xEE));
    struct counts found = {0};
    const size_t used = read_profile(specimen, (struct prf_span){space.data, size}, &found);
    assert_true(same_counts(&found, expected));
    assert_true(prf_is_filled(space.data + used, size - used, 0));
    free(space.data);
}

TEST(the_write_keeps_to_the_size_through_new_values_and_a_new_version)
{
    struct specimen *const specimen = specimen_new(full_shape(8));
    struct counts counts = {0};
    specimen_count(specimen, 0, LIBPROFILE_CALL_TARGETS, 0, 1, 5);
    const size_t size = (size_t)prf_buffer_freeze_size(&specimen->binary, NULL);
    specimen_count(specimen, 0, LIBPROFILE_CALL_TARGETS, 0, 1, 2);
    specimen_count(specimen, 0, LIBPROFILE_CALL_TARGETS, 0, 2, 1);
    specimen_count(specimen, 3, LIBPROFILE_COPY_SIZES, 8, 2, 1);
    assert_int_equal(prf_set_version(&specimen->binary, 11), LIBPROFILE_OK);
    counts.of[0].values[LIBPROFILE_CALL_TARGETS][0][1] = 7;
    counts.of[0].values[LIBPROFILE_CALL_TARGETS][0][2] = 1;
    counts.of[3].values[LIBPROFILE_COPY_SIZES][8][2] = 1;
    assert_write_keeps_to(specimen, size, &counts);
    assert_int_equal(prf_set_version(&specimen->binary, 0), LIBPROFILE_OK);
    assert_int_equal(prf_buffer_freeze_size(&specimen->binary, NULL), size);
    specimen_free(specimen);
}

/* Room for two values, and four that are seen, the commonest last. */
static void write_beyond_the_room(bool with_memory)
{
    static const uint64_t seen[] = {3, 1, 3, 9};
    struct specimen *const specimen = specimen_new(full_shape(10));
    struct counts counts = {0};
    prf_recognise(&specimen->binary)->buffer_room = 2 + 1;
    const size_t size = (size_t)prf_buffer_freeze_size(&specimen->binary, NULL);
    for (size_t symbol = 0; symbol < PRF_LENGTH(seen); symbol++)
        specimen_count(specimen, 0, LIBPROFILE_CALL_TARGETS, 0, symbol, seen[symbol]);
    uint64_t *const kept = counts.of[0].values[LIBPROFILE_CALL_TARGETS][0];
    kept[0] = seen[0];
    kept[with_memory ? 3 : 1] = seen[with_memory ? 3 : 1];
    host_is_out_of_memory = !with_memory;
    assert_write_keeps_to(specimen, size, &counts);
    specimen_free(specimen);
}

TEST(beyond_the_room_the_rarest_values_are_left_out)
{
    write_beyond_the_room(true);
}

TEST(or_with_no_memory_the_latest)
{
    write_beyond_the_room(false);
}

static uint32_t stop_copying;

static void *keep_copying(void *specimen)
{
    for (uint64_t own_seed = (uintptr_t)&own_seed; !PRF_LOAD(&stop_copying);)
        specimen_count(specimen, 0, LIBPROFILE_COPY_SIZES, 0, random_below(&own_seed, 22), 1);
    return NULL;
}

TEST(evictions_by_other_threads_do_not_spoil_a_profile)
{
    struct specimen *const specimen = after_a_call(full_shape(10));
    pthread_t threads[2];
    size_t spoilt = 0;
    prf_set_value_limit(&specimen->binary, 16);
    for (size_t i = 0; i < PRF_LENGTH(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_copying, specimen), 0);
    for (int round = 0; round < 20000; round++) {
        if (round % 16 == 0)
            prf_reset(&specimen->binary);
        const struct prf_span bytes = specimen_write(specimen, 10);
        spoilt += prf_buffer_check(&specimen->binary, bytes.data, bytes.size) != LIBPROFILE_OK;
        free(bytes.data);
    }
    PRF_STORE(&stop_copying, true);
    for (size_t i = 0; i < PRF_LENGTH(threads); i++)
        pthread_join(threads[i], NULL);
    specimen_free(specimen);
    assert_int_equal(spoilt, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_flaw_has_its_status),
        CASE(another_module_is_refused),
        CASE(a_repeated_copy_size_is_damage),
        CASE(a_buffer_without_values_may_lie_in_a_larger_space),
        CASE(temporal_profiles_are_not_merged),
        CASE(with_correlation_the_build_id_tells_modules_apart),
        CASE(a_buffer_that_is_too_small_is_not_touched),
        CASE(the_write_keeps_to_the_size_through_new_values_and_a_new_version),
        CASE(beyond_the_room_the_rarest_values_are_left_out),
        CASE(or_with_no_memory_the_latest),
        CASE(evictions_by_other_threads_do_not_spoil_a_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
