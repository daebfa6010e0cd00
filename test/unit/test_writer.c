/* The writer: conversion, gaps, subsets, counts from a snapshot, and sinks. */
#include "unit.h"

#include "specimen.h"

#include "profile/profile.h"

static uint64_t seed = 1;

static struct specimen *after_full_run(struct shape shape, struct counts *counts)
{
    struct specimen *const specimen = specimen_new(shape);
    for (size_t i = 0; i < shape.functions; i++)
        specimen_call(specimen, i, &seed, counts);
    return specimen;
}

static void assert_plan_holds(const struct specimen *specimen, struct prf_write_plan *plan,
                              struct counts expected)
{
    const struct prf_span bytes = write_planned(plan);
    narrow_counts(&expected, plan->format->version);
    assert_int_equal(header_field(bytes.data, PRF_VERSION_WORD),
                     specimen->shape.variant | plan->format->version);
    assert_true(profile_holds(specimen, bytes, &expected));
    struct prf_profile profile;
    assert_int_equal(prf_profile_open(&profile, bytes), LIBPROFILE_OK);
    assert_int_equal(prf_profile_check_alone(&profile), LIBPROFILE_OK);
    free(bytes.data);
}

TEST(every_version_converts_to_every_other)
{
    for (uint32_t from = OLDEST; from <= NEWEST; from++) {
        struct counts counts = {0};
        struct specimen *const specimen = after_full_run(full_shape(from), &counts);
        for (uint32_t to = OLDEST; to <= NEWEST; to++) {
            struct prf_write_plan plan = prf_write_plan(module_of(specimen), prf_format_of(to));
            assert_plan_holds(specimen, &plan, counts);
        }
        specimen_free(specimen);
    }
}

TEST(version_6_is_version_5_with_ids)
{
    struct specimen *const specimen = after_full_run(full_shape(10), &(struct counts){0});
    const struct prf_span five = specimen_write(specimen, 5), six = specimen_write(specimen, 6);
    assert_memory_equal(six.data + 16, five.data + 16, 64);
    assert_int_equal(prf_load_u64(six.data + 80), 32);
    assert_int_equal(prf_load_u64(six.data + 88), 20);
    assert_true(prf_span_equal(prf_span_from(six, 88 + 32), prf_span_from(five, 80)));
    free(five.data);
    free(six.data);
    specimen_free(specimen);
}

TEST(a_gap_is_left_out)
{
    struct shape shape = full_shape(10);
    struct counts counts = {0};
    shape.gap = 4000;
    struct specimen *const specimen = after_full_run(shape, &counts);
    const struct prf_span bytes = specimen_write(specimen, 10);
    assert_true(profile_holds(specimen, bytes, &counts));
    assert_int_equal(8 * header_field(bytes.data, PRF_COUNTER_COUNT),
                     prf_span_of(specimen->binary.counters).size - shape.gap);
    assert_int_equal(header_field(bytes.data, PRF_BITMAP_SIZE),
                     prf_span_of(specimen->binary.bitmap).size - shape.gap);
    assert_int_equal(prf_buffer_merge(&specimen->binary, bytes.data, bytes.size), LIBPROFILE_OK);
    prf_reset(&specimen->binary);
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++)
        assert_true(prf_is_filled(specimen->page_markers[kind].gap.begin, shape.gap, 0x5A));
    free(bytes.data);
    specimen_free(specimen);
}

TEST(a_subset_has_just_the_functions_that_ran)
{
    for (int round = 0; round < 500; round++) {
        struct specimen *const specimen = specimen_new(random_shape(&seed));
        const struct prf_module *const module = module_of(specimen);
        struct counts counts = {0};
        struct prf_subset subset = {0};
        specimen_run(specimen, &seed, &counts);
        size_t ran = 0;
        for (size_t i = 0; i < MAX_FUNCTIONS; i++)
            ran += counts.of[i].counters[0] != 0;
        assert_true(prf_subset_that_ran(&subset, module, module->array));
        assert_int_equal(subset.count, prf_max(ran, 1));
        struct prf_write_plan plan = prf_write_plan(module, prf_format_of(8 + (uint32_t)round % 4));
        plan.subset = &subset;
        assert_plan_holds(specimen, &plan, counts);
        assert_int_equal(plan.layout.field[PRF_RECORD_COUNT], subset.count);
        specimen_free(specimen);
        host_release_all();
    }
}

TEST(a_sparse_profile_takes_only_its_own_functions)
{
    struct shape shape = full_shape(10);
    shape.sites = false;
    struct specimen *const specimen = specimen_new(shape);
    const struct prf_module *const module = module_of(specimen);
    struct counts counts = {0};
    struct prf_subset first = {0}, second = {0}, third = {0};
    specimen_call(specimen, 2, &seed, &counts);
    specimen_call(specimen, 4, &seed, &counts);
    assert_true(prf_subset_that_ran(&first, module, module->array));
    struct prf_write_plan plan = prf_write_plan(module, module->records.format);
    plan.subset = &first;
    const struct prf_span bytes = write_planned(&plan);
    struct prf_profile profile;
    assert_int_equal(prf_profile_open(&profile, bytes), LIBPROFILE_OK);

    prf_reset(&specimen->binary);
    specimen_call(specimen, 4, &seed, &counts);
    assert_true(prf_subset_that_ran(&second, module, module->array));
    assert_true(prf_subset_fits(&second, module, &profile));
    prf_subset_merge_out(&second, module, module->array, &profile);
    assert_true(profile_holds(specimen, bytes, &counts));

    specimen_call(specimen, 3, &seed, &counts);
    assert_true(prf_subset_that_ran(&third, module, module->array));
    assert_false(prf_subset_fits(&third, module, &profile));
    free(bytes.data);
    specimen_free(specimen);
}

TEST(page_padding_changes_no_count)
{
    for (uint32_t version = OLDEST; version <= NEWEST; version++) {
        struct counts counts = {0};
        struct specimen *const specimen = after_full_run(full_shape(version), &counts);
        struct prf_write_plan plan = prf_write_plan(module_of(specimen), prf_format_of(version));
        plan.page_size = 4096;
        plan.start = 1000;
        assert_plan_holds(specimen, &plan, counts);
        assert_int_equal(plan.layout.part[PRF_COUNTERS].at, 4096 - 1000);
        specimen_free(specimen);
    }
}

TEST(a_value_list_and_a_baseline_give_what_was_counted_since)
{
    struct specimen *const specimen = after_full_run(full_shape(8), &(struct counts){0});
    const struct prf_module *const module = module_of(specimen);
    struct prf_array arrays[PRF_ARRAYS] = {module->array[0], module->array[1]};
    const struct prf_span baseline = new_copy(arrays[0].data, arrays[0].size);
    struct prf_value_list before, now, difference;
    struct counts since = {0};
    assert_true(prf_value_list_take(&before, module, module->records.format));
    specimen_run(specimen, &seed, &since);
    assert_true(prf_value_list_take(&now, module, module->records.format));
    assert_true(prf_value_list_difference(&difference, &now, &before));
    arrays[PRF_COUNTER_ARRAY].subtracted =
        &(struct prf_array){.data = baseline.data, .size = baseline.size};
    struct prf_write_plan plan = prf_write_plan(module, module->records.format);
    plan.array = arrays;
    plan.value_list = &difference;
    assert_plan_holds(specimen, &plan, since);
    free(baseline.data);
    specimen_free(specimen);
}

TEST(arrays_without_data_are_written_as_not_reached)
{
    for (int bytes = 0; bytes < 2; bytes++) {
        struct shape shape = full_shape(10);
        shape.variant |= bytes ? BYTES : 0;
        struct specimen *const specimen = after_full_run(shape, &(struct counts){0});
        const struct prf_module *const module = module_of(specimen);
        struct prf_array arrays[PRF_ARRAYS] = {module->array[0], module->array[1]};
        arrays[0].data = arrays[1].data = NULL;
        struct prf_write_plan plan = prf_write_plan(module, module->records.format);
        plan.array = arrays;
        plan.value_list = &(struct prf_value_list){0};
        assert_plan_holds(specimen, &plan, (struct counts){0});
        specimen_free(specimen);
    }
}

TEST(a_later_first_call_order_replaces_the_old_one)
{
    struct specimen *const specimen = specimen_new(
        (struct shape){.version = 10, .variant = IR | LIBPROFILE_VARIANT_TEMPORAL, .functions = 3});
    const struct prf_module *const module = module_of(specimen);
    prf_stamp(&specimen->binary, specimen->function[2].counters);
    prf_stamp(&specimen->binary, specimen->function[0].counters);
    prf_stamp(&specimen->binary, specimen->function[2].counters);
    const struct prf_span bytes = specimen_write(specimen, 10);
    struct prf_profile profile;
    assert_int_equal(prf_profile_open(&profile, bytes), LIBPROFILE_OK);
    prf_stamp(&specimen->binary, specimen->function[1].counters);
    prf_merge_into_profile(module, module->array, &profile);
    const struct counts orders = {{{.counters = {2}}, {.counters = {3}}, {.counters = {1}}}};
    assert_true(profile_holds(specimen, bytes, &orders));
    free(bytes.data);
    specimen_free(specimen);
}

struct collector {
    uint8_t bytes[8192];
    size_t size, calls, failing_call;
};

static int collect(void *context, const void *data, size_t size)
{
    struct collector *const collector = context;
    REQUIRE(data && size && size <= sizeof collector->bytes - collector->size);
    prf_copy(collector->bytes + collector->size, data, size);
    collector->size += size;
    return ++collector->calls == collector->failing_call;
}

TEST(a_stream_equals_a_buffer_and_stops_when_told)
{
    struct specimen *const specimen = after_full_run(full_shape(10), &(struct counts){0});
    const struct prf_span bytes = specimen_write(specimen, 6);
    struct collector all = {0};
    assert_int_equal(prf_buffer_stream(&specimen->binary, 6, collect, &all), LIBPROFILE_OK);
    assert_true(prf_span_equal(bytes, (struct prf_span){all.bytes, all.size}));
    for (size_t call = 1; call <= all.calls; call++) {
        struct collector some = {.failing_call = call};
        assert_int_equal(prf_buffer_stream(&specimen->binary, 6, collect, &some),
                         LIBPROFILE_SINK_FAILED);
        assert_int_equal(some.calls, call);
    }
    assert_int_equal(prf_buffer_stream(&specimen->binary, 12, collect, &all),
                     LIBPROFILE_UNKNOWN_VERSION);
    free(bytes.data);
    specimen_free(specimen);
}

TEST(byte_counters_do_not_convert_to_versions_without_them)
{
    struct specimen *const specimen =
        specimen_new((struct shape){.version = 10, .variant = IR | BYTES, .functions = 2});
    for (uint32_t version = OLDEST; version <= NEWEST; version++) {
        const enum libprofile_status status =
            version < 8 ? LIBPROFILE_CANNOT_CONVERT : LIBPROFILE_OK;
        assert_int_equal(prf_set_version(&specimen->binary, version), status);
        assert_int_equal(
            prf_buffer_stream(&specimen->binary, version, collect, &(struct collector){0}), status);
    }
    specimen_free(specimen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_version_converts_to_every_other),
        CASE(version_6_is_version_5_with_ids),
        CASE(a_gap_is_left_out),
        CASE(a_subset_has_just_the_functions_that_ran),
        CASE(a_sparse_profile_takes_only_its_own_functions),
        CASE(page_padding_changes_no_count),
        CASE(a_value_list_and_a_baseline_give_what_was_counted_since),
        CASE(arrays_without_data_are_written_as_not_reached),
        CASE(a_later_first_call_order_replaces_the_old_one),
        CASE(a_stream_equals_a_buffer_and_stops_when_told),
        CASE(byte_counters_do_not_convert_to_versions_without_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
