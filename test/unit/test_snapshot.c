/* Baselines: what is new since one, and bringing it up to date. */
#include "unit.h"

#include "counts/counts.h"

enum { COUNTERS = 20 * PRF_CHUNK_SIZE / 8 + 3 };

static uint64_t counters[COUNTERS], saved[COUNTERS];
static uint8_t space[PRF_CHUNK_SIZE];
static const struct prf_span scratch = {space, sizeof space};
static const struct prf_array arrays[PRF_ARRAYS] = {
    {(uint8_t *)counters, sizeof counters, .rule = PRF_ADD_WORDS}, {.rule = PRF_OR_BYTES}};

static enum prf_change look(struct prf_snapshot *now, const struct prf_snapshot *baseline,
                            bool program_may_write)
{
    prf_snapshot_scan(now, arrays, NULL, baseline->array, scratch);
    return prf_baseline_compare(now, baseline, true, program_may_write);
}

/* Adds the difference from the baseline to `saved`, as a save does to a file. */
static enum prf_change save(struct prf_snapshot *baseline)
{
    struct prf_snapshot now = {0};
    const enum prf_change change = look(&now, baseline, false);
    prf_snapshot_freeze(&now, true);
    struct prf_array difference = now.array[PRF_COUNTER_ARRAY];
    difference.subtracted = baseline->copy.data ? baseline->array : NULL;
    prf_array_merge_out(&difference, 0, difference.size, (uint8_t *)saved);
    assert_true(prf_baseline_absorb(baseline, &now));
    prf_snapshot_free(&now);
    return change;
}

static struct prf_snapshot first_baseline(void)
{
    struct prf_snapshot baseline = {0};
    memset(counters, 0, sizeof counters);
    memset(saved, 0, sizeof saved);
    counters[5] = counters[COUNTERS - 1] = 9;
    assert_int_equal(save(&baseline), PRF_COUNTED);
    return baseline;
}

TEST(each_count_is_saved_once_through_shrinking_and_lack_of_memory)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct prf_snapshot baseline = first_baseline();
        assert_true(prf_snapshot_memory(&baseline) < sizeof counters / 100);
        for (uint64_t round = 0, random = seed; round < 300; round++) {
            const size_t events = random_below(&random, seed * seed * 2);
            for (size_t i = 0; i < events; i++)
                counters[random_below(&random, COUNTERS)] += 1 + random_below(&random, 1000);
            if (round % 100 == 50)
                prf_baseline_shrink(&baseline);
            host_is_out_of_memory = round == 10 * seed;
            assert_int_equal(save(&baseline), events ? PRF_COUNTED : PRF_UNCHANGED);
            host_is_out_of_memory = false;
            assert_memory_equal(saved, counters, sizeof counters);
        }
        prf_snapshot_free(&baseline);
    }
    assert_int_equal(host_allocations(), 0);
}

TEST(a_counter_that_goes_back_may_be_a_race_but_zero_is_not)
{
    const struct prf_snapshot baseline = first_baseline();
    struct prf_snapshot now = {0};
    counters[5] = 1;
    assert_int_equal(look(&now, &baseline, false), PRF_COUNTED);
    assert_int_equal(look(&now, &baseline, true), PRF_CLEARED);
    counters[5] = 0;
    assert_int_equal(look(&now, &baseline, false), PRF_CLEARED);
}

TEST(with_no_memory_a_first_baseline_cannot_be_kept)
{
    struct prf_snapshot baseline = {0}, now = {0};
    host_is_out_of_memory = true;
    counters[5] = 1;
    look(&now, &baseline, false);
    assert_false(prf_snapshot_freeze(&now, true));
    assert_false(prf_baseline_absorb(&baseline, &now));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_count_is_saved_once_through_shrinking_and_lack_of_memory),
        CASE(a_counter_that_goes_back_may_be_a_race_but_zero_is_not),
        CASE(with_no_memory_a_first_baseline_cannot_be_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
