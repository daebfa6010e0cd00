/* A large module of uneven functions, of which a few, or many, have run. */
#include "unit.h"

#include "counts/counts.h"
#include "profile/profile.h"
#include "store/store.h"

#include <sys/mman.h>
#include <unistd.h>

enum { FUNCTIONS = 3000, LARGEST = 700, ROUNDS = 24 };

static _Alignas(16) uint8_t space[76 * 1024];
static const struct prf_span scratch = {space, sizeof space};
static uint8_t records[FUNCTIONS * PRF_MAX_RECORD_SIZE];
static uint64_t counters[FUNCTIONS * 64];
static size_t starts[FUNCTIONS + 1];
static struct prf_values values;
static uint64_t seed = 1;

/* Small functions come first, so that an even spread is a poor guess. */
static struct prf_module new_module(void)
{
    struct prf_module module = {.values = &values, .traits.in_order = true};
    memset(counters, 0, sizeof counters);
    for (size_t i = 0; i < FUNCTIONS; i++)
        starts[i + 1] =
            starts[i] + 1 + random_below(&seed, i > FUNCTIONS / 2 && i % 8 == 0 ? LARGEST : 4);
    const struct prf_format *const format = prf_format_of(10);
    const struct prf_sections sections = {
        .records = {records, FUNCTIONS * format->record.size},
        .counters = {(uint8_t *)counters, starts[FUNCTIONS] * sizeof *counters}};
    prf_module_set_sections(&module, &sections, format);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        const struct prf_record record = {.name_hash = i + 1,
                                          .counters_at = starts[i] * sizeof *counters,
                                          .counter_count = (uint32_t)(starts[i + 1] - starts[i])};
        prf_record_encode(&module.records, i, &record, prf_record_bytes(&module.records, i));
    }
    return module;
}

/* Adds what it counts to `gains` too. */
static void run_some(size_t round, uint64_t *gains)
{
    for (size_t calls = (size_t)1 << round % 16; calls--;) {
        const size_t function = random_below(&seed, FUNCTIONS);
        const size_t at =
            starts[function] + random_below(&seed, starts[function + 1] - starts[function]);
        counters[at]++;
        gains[at]++;
    }
}

TEST(each_interval_has_its_own_counts_and_functions)
{
    static uint64_t gains[PRF_LENGTH(counters)], found[PRF_LENGTH(counters)];
    const struct prf_module module = new_module();
    struct prf_snapshot start = {0}, gained = {0};
    struct prf_subset ran = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        memset(gains, 0, sizeof gains);
        memset(found, 0, sizeof found);
        run_some(round, gains);
        assert_true(prf_baseline_subtract(&gained, module.array, &start, round % 3 == 0));
        prf_array_read(gained.array, 0, gained.array->size, (uint8_t *)found);
        assert_memory_equal(found, gains, sizeof gains);

        if (round >= ROUNDS / 2)
            prf_subset_expect_many(&ran, &module);
        assert_true(prf_subset_that_ran(&ran, &module, gained.array));
        size_t listed = 0;
        for (size_t i = 0; i < FUNCTIONS; i++)
            if (!prf_is_filled((uint8_t *)(gains + starts[i]),
                               (starts[i + 1] - starts[i]) * sizeof *gains, 0))
                assert_int_equal(ran.indices[listed++], i);
        assert_int_equal(ran.count, listed);
        prf_baseline_advance(&start, &gained);
    }
    prf_subset_free(&ran);
    prf_snapshot_free(&start);
    prf_snapshot_free(&gained);
    assert_int_equal(host_allocations(), 0);
}

TEST(a_packed_snapshot_is_appended_anywhere_as_the_module_would_be)
{
    static uint64_t gains[PRF_LENGTH(counters)];
    static uint8_t long_names[4 << 20]; /* which bring wider windows */
    memset(long_names, 'n', sizeof long_names);
    for (size_t round = 0; round < 2 * ROUNDS; round++) {
        struct prf_module module = new_module();
        module.names = (struct prf_span){long_names, round % 3 ? 0 : sizeof long_names};
        run_some(round, gains);
        struct prf_write_plan plan = prf_write_plan(&module, module.records.format);
        prf_lay_out(&plan);
        const struct prf_span expected = new_zeros(plan.size), written = new_zeros(plan.size);
        prf_write_to_memory(&plan, expected.data);

        struct prf_snapshot snapshot = {0};
        prf_snapshot_scan(&snapshot, module.array, NULL, NULL, scratch);
        assert_true(prf_snapshot_freeze(&snapshot, false));
        plan.array = snapshot.array;
        const struct prf_file file = {.descriptor = memfd_create("profile", 0)};
        const size_t before = round % 2 ? random_below(&seed, 200000) : 0;
        memset(space, 0x5A, sizeof space);
        assert_int_equal(prf_os_resize(&file, before), 0);
        assert_int_equal(prf_append(&file, (struct prf_file_end){.size = before}, &plan, scratch),
                         0);
        assert_int_equal(lseek(file.descriptor, 0, SEEK_END), plan.start + plan.size);
        assert_int_equal(prf_os_read(&file, plan.start, written.data, written.size), 0);
        assert_memory_equal(written.data, expected.data, expected.size);
        close(file.descriptor);
        prf_snapshot_free(&snapshot);
        free(expected.data);
        free(written.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_interval_has_its_own_counts_and_functions),
        CASE(a_packed_snapshot_is_appended_anywhere_as_the_module_would_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
