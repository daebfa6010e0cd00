/* Adding a module's counts to a profile from another run: value lists and address maps. */
#include "unit.h"

#include "specimen.h"

#include "profile/profile.h"

static uint64_t seed = 1;

static void open_checked(struct prf_profile *profile, struct prf_span bytes,
                         struct specimen *specimen)
{
    assert_int_equal(prf_profile_check_buffer(profile, bytes, module_of(specimen)), LIBPROFILE_OK);
}

/* Does in memory what store/ does to a pool. Returns the number of new pairs. */
static size_t add_to_profile(struct specimen *specimen, struct prf_span *bytes, size_t limit)
{
    const struct prf_module *const module = module_of(specimen);
    struct prf_profile profile;
    struct prf_value_list own, value_list = {0};
    open_checked(&profile, *bytes, specimen);
    assert_true(prf_value_list_take(&own, module, profile.layout.format));
    assert_true(prf_value_list_translate(&value_list, &own, module, &profile));
    prf_value_list_free(&own);
    const size_t missing = prf_value_list_missing(&value_list, profile.value_data, limit);

    const struct prf_span grown = new_zeros(bytes->size + missing * 16);
    const size_t values_at = profile.layout.values_at;
    prf_copy(grown.data, bytes->data, values_at);
    assert_int_equal(
        prf_value_list_make_room(&value_list, profile.value_data, limit, grown.data + values_at),
        grown.size - values_at);
    free(bytes->data);
    *bytes = grown;

    open_checked(&profile, grown, specimen);
    assert_int_equal(prf_value_list_missing(&value_list, profile.value_data, limit), 0);
    prf_value_list_add(&value_list, profile.value_data, limit);
    prf_merge_into_profile(module, module->array, &profile);
    prf_value_list_free(&value_list);
    return missing;
}

TEST(runs_at_other_addresses_add_up_in_a_profile)
{
    for (int round = 0; round < 300; round++) {
        const struct shape shape = random_shape(&seed);
        const uint32_t version = round % 2 ? shape.version : 8 + (uint32_t)random_below(&seed, 4);
        struct specimen *const first = specimen_new(shape);
        struct prf_span bytes = specimen_write(first, version);
        struct counts counts = {0};
        for (int run = 0; run < 3; run++) {
            struct specimen *const later = specimen_new(shape);
            specimen_run(later, &seed, &counts);
            add_to_profile(later, &bytes, PRF_MAX_SITE_VALUES);
            narrow_counts(&counts, version);
            assert_true(profile_holds(first, bytes, &counts));
            specimen_free(later);
        }
        free(bytes.data);
        specimen_free(first);
        host_release_all();
    }
}

TEST(a_full_site_in_a_profile_keeps_its_strongest_values)
{
    struct specimen *const specimen = specimen_new(full_shape(10));
    struct counts counts = {0};
    uint64_t *const site = counts.of[0].values[LIBPROFILE_COPY_SIZES][0];
    specimen_count(specimen, 0, LIBPROFILE_COPY_SIZES, 0, 1, 100);
    specimen_count(specimen, 0, LIBPROFILE_COPY_SIZES, 0, 2, 10);
    struct prf_span bytes = specimen_write(specimen, 10);

    specimen_restart(specimen);
    specimen_count(specimen, 0, LIBPROFILE_COPY_SIZES, 0, 3, 4);
    assert_int_equal(add_to_profile(specimen, &bytes, 2), 0);
    site[1] = 100;
    site[2] = 6;
    assert_true(profile_holds(specimen, bytes, &counts));

    specimen_count(specimen, 0, LIBPROFILE_COPY_SIZES, 0, 3, 2);
    assert_int_equal(add_to_profile(specimen, &bytes, 2), 0);
    site[2] = 0;
    site[3] = 6;
    assert_true(profile_holds(specimen, bytes, &counts));
    free(bytes.data);
    specimen_free(specimen);
}

TEST(targets_outside_the_module_share_one_pair)
{
    struct specimen *const first = specimen_new(full_shape(10));
    struct prf_span bytes = specimen_write(first, 10);
    for (uint64_t run = 1; run <= 3; run++) {
        struct specimen *const later = specimen_new(full_shape(10));
        prf_count_value(run * 32, later->function[0].record, 0, 5, &later->binary);
        prf_count_value(run * 32 + 16, later->function[0].record, 0, 2, &later->binary);
        assert_int_equal(add_to_profile(later, &bytes, PRF_MAX_SITE_VALUES), run == 1);
        struct prf_site site = prf_site_cursor(bytes.data + values_offset(bytes.data));
        assert_true(prf_next_site(&site));
        assert_int_equal(prf_pair_value(site.pairs), 0);
        assert_int_equal(prf_pair_count(site.pairs), 7 * run);
        specimen_free(later);
    }
    free(bytes.data);
    specimen_free(first);
}

TEST(a_difference_has_only_what_rose)
{
    struct specimen *const specimen = specimen_new(full_shape(10));
    const struct prf_module *const module = module_of(specimen);
    struct prf_value_list before, now, difference;
    specimen_count(specimen, 0, LIBPROFILE_COPY_SIZES, 0, 1, 10);
    specimen_count(specimen, 3, LIBPROFILE_COPY_SIZES, 8, 1, 20);
    assert_true(prf_value_list_take(&before, module, module->records.format));
    specimen_count(specimen, 3, LIBPROFILE_COPY_SIZES, 8, 1, 3);
    assert_true(prf_value_list_take(&now, module, module->records.format));
    assert_true(prf_value_list_difference(&difference, &now, &before));
    assert_int_equal(difference.count, 1);
    assert_int_equal(difference.entries[0].count, 3);
    prf_value_list_free(&difference);

    /* A count that went back must not wrap around. */
    assert_true(prf_value_list_difference(&difference, &before, &now));
    assert_int_equal(difference.count, 0);

    host_is_out_of_memory = true;
    assert_false(prf_value_list_difference(&difference, &now, &before));
    assert_false(prf_value_list_take(&now, module, module->records.format));
    specimen_free(specimen);
}

static void assert_moves(struct prf_address_map *map, uint32_t kind, uint64_t from, uint64_t to)
{
    assert_true(prf_address_map_apply(map, kind, &from));
    assert_int_equal(from, to);
}

static void assert_outside(struct prf_address_map *map, uint32_t kind, uint64_t from)
{
    uint64_t value = from;
    assert_false(prf_address_map_apply(map, kind, &value));
    assert_int_equal(value, from);
}

/* Maps addresses from the module `a` to a profile of `b`, whose bytes it returns. */
static struct prf_span map_between(struct prf_address_map *map, struct specimen *a,
                                   struct specimen *b)
{
    const struct prf_span bytes = specimen_write(b, 10);
    struct prf_profile profile;
    assert_int_equal(prf_profile_open(&profile, bytes), LIBPROFILE_OK);
    prf_address_map_init(map, module_of(a), &profile, true);
    return bytes;
}

static void check_addresses(size_t id_size)
{
    struct shape shape = full_shape(10);
    shape.id_size = id_size;
    struct specimen *const a = specimen_new(shape), *const b = specimen_new(shape);
    const uintptr_t from = (uintptr_t)a->binary.names.begin, to = (uintptr_t)b->binary.names.begin;
    struct prf_address_map map;
    const struct prf_span bytes = map_between(&map, a, b);
    for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++)
        for (size_t symbol = 0; symbol < SYMBOLS; symbol++)
            assert_moves(&map, kind, value_of(from, kind, symbol), value_of(to, kind, symbol));
    for (uint32_t kind = LIBPROFILE_CALL_TARGETS; kind <= LIBPROFILE_VTABLES; kind += 2) {
        assert_outside(&map, kind, 0);
        assert_outside(&map, kind, value_of(from, kind, 0) - (kind ? 1 : 4096));
        assert_outside(&map, kind, value_of(from, kind, SYMBOLS) + (kind ? 0 : 4096));
    }
    prf_release(&map.moved);
    free(bytes.data);
    specimen_free(a);
    specimen_free(b);
}

TEST(addresses_move_with_their_function_or_vtable)
{
    check_addresses(0);
    check_addresses(20);
}

/* The dynamic linker may bind an inline function to another module's copy. */
TEST(functions_in_other_modules_move_on_their_own)
{
    struct specimen *const a = specimen_new(full_shape(10)), *const b = specimen_new(a->shape);
    for (size_t i = 1; i < SYMBOLS; i++) {
        prf_store_address(a->function[i].record + record_facts(10).function, 16 * i);
        prf_store_address(b->function[i].record + record_facts(10).function, 1000 * i);
    }
    struct prf_address_map map;
    const struct prf_span bytes = map_between(&map, a, b);
    for (size_t i = 1; i < SYMBOLS; i++)
        assert_moves(&map, LIBPROFILE_CALL_TARGETS, 16 * i, 1000 * i);
    assert_outside(&map, LIBPROFILE_CALL_TARGETS, 24);
    prf_release(&map.moved);
    free(bytes.data);
    assert_int_equal(host_allocations(), 0);
    specimen_free(a);
    specimen_free(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(runs_at_other_addresses_add_up_in_a_profile),
        CASE(a_full_site_in_a_profile_keeps_its_strongest_values),
        CASE(targets_outside_the_module_share_one_pair),
        CASE(a_difference_has_only_what_rose),
        CASE(addresses_move_with_their_function_or_vtable),
        CASE(functions_in_other_modules_move_on_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
