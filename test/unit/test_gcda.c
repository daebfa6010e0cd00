/* Building and merging .gcda files in memory. */
#include "unit.h"

#include "gcov/gcda.h"

enum { GCC_4_2 = 0x3430322A, GCC_4_8 = 0x3430382A, GCC_11_1 = 0x4231312A, STAMP = 0x5747 };
#define MAGIC 0x67636461
#define FUNCTION 0x01000000
#define ARCS 0x01A10000

static struct prf_gcda run_of(uint32_t version, uint64_t first, uint64_t second)
{
    struct prf_gcda gcda = {0};
    prf_gcda_start(&gcda, version, STAMP);
    prf_gcda_add_function(&gcda, 1, 2, 3);
    prf_gcda_add_arcs(&gcda, 2, (const uint64_t[]){first, second});
    prf_gcda_add_summary(&gcda);
    prf_gcda_end(&gcda);
    return gcda;
}

static struct prf_span bytes_of(struct prf_gcda gcda)
{
    return (struct prf_span){gcda.bytes.memory.data, gcda.bytes.size};
}

static unsigned merge_in_parts(const struct prf_gcda *gcda, struct prf_span file, size_t size,
                               bool subtracts)
{
    struct prf_gcda_merge merge = prf_gcda_begin_merge(file.size);
    merge.subtracts = subtracts;
    while (!merge.mismatch && merge.at < file.size) {
        const size_t at = merge.at, part_size = prf_min(size, file.size - at);
        const struct prf_span part = new_copy(file.data + at, part_size);
        prf_gcda_merge(gcda, &merge, part);
        assert_true(merge.mismatch || (merge.at > at && merge.at <= at + part_size));
        memcpy(file.data + at, part.data, merge.mismatch ? 0 : merge.at - at);
        free(part.data);
    }
    return merge.mismatch;
}

static unsigned merge_whole(const struct prf_gcda *gcda, struct prf_span file)
{
    return merge_in_parts(gcda, file, file.size, false);
}

static void assert_two_runs_give(uint32_t version, const uint32_t *words, size_t size)
{
    const struct prf_span file = bytes_of(run_of(version, UINT32_MAX, 5));
    const struct prf_gcda second = run_of(version, 2, UINT64_C(7) << 32);
    assert_int_equal(merge_whole(&second, file), PRF_GCDA_SAME);
    assert_int_equal(file.size, size);
    assert_memory_equal(file.data, words, size);
}

TEST(counts_and_runs_add_up_in_each_layout)
{
    /* clang-format off */
    static const uint32_t oldest[] = {MAGIC, GCC_4_2, STAMP, FUNCTION, 2, 1, 2,
                                      ARCS, 4, 1, 1, 5, 7, 0xA3000000, 3, 0, 0, 2, 0, 0};
    static const uint32_t older[] = {MAGIC, GCC_4_8, STAMP, FUNCTION, 3, 1, 2, 3,
                                     ARCS, 4, 1, 1, 5, 7, 0xA3000000, 3, 0, 0, 2, 0, 0};
    static const uint32_t newer[] = {MAGIC, GCC_11_1, STAMP, FUNCTION, 3, 1, 2, 3,
                                     ARCS, 4, 1, 1, 5, 7, 0xA1000000, 2, 2, 0, 0, 0};
    /* clang-format on */
    assert_two_runs_give(GCC_4_2, oldest, sizeof oldest);
    assert_two_runs_give(GCC_4_8, older, sizeof older);
    assert_two_runs_give(GCC_11_1, newer, sizeof newer);
}

TEST(a_changed_word_is_stale_or_damaged_unless_it_is_a_count)
{
    static const char verdicts[] = "DSS"
                                   "DDSSS"
                                   "DDMMMM"
                                   "DDMM"
                                   "DD";
    static const char letters[] = {
        [PRF_GCDA_SAME] = 'M', [PRF_GCDA_STALE] = 'S', [PRF_GCDA_DAMAGED] = 'D'};
    const struct prf_gcda gcda = run_of(GCC_11_1, 1, 2);
    assert_int_equal(gcda.bytes.size, 4 * strlen(verdicts));
    for (size_t word = 0; verdicts[word]; word++) {
        const struct prf_span file = new_copy(gcda.bytes.memory.data, gcda.bytes.size);
        file.data[4 * word] ^= 0x40;
        assert_int_equal(letters[merge_whole(&gcda, file)], verdicts[word]);
        free(file.data);
    }
}

TEST(a_cut_file_is_damaged_but_an_empty_one_is_not)
{
    const struct prf_gcda gcda = run_of(GCC_11_1, 1, 2);
    for (size_t size = 0; size < gcda.bytes.size; size++) {
        const struct prf_span file = new_copy(gcda.bytes.memory.data, size);
        assert_int_equal(merge_whole(&gcda, file), size ? PRF_GCDA_DAMAGED : PRF_GCDA_STALE);
        free(file.data);
    }
}

/* Each count carries into its high word when it is doubled. */
static struct prf_gcda long_run(uint64_t times)
{
    uint64_t counters[40];
    struct prf_gcda gcda = {0};
    prf_gcda_start(&gcda, GCC_11_1, STAMP);
    for (uint32_t count = 0; count < PRF_LENGTH(counters); count++) {
        counters[count] = times * (UINT32_MAX - count);
        prf_gcda_add_function(&gcda, count, 2, 3);
        prf_gcda_add_arcs(&gcda, count, counters);
    }
    prf_gcda_end(&gcda);
    return gcda;
}

TEST(parts_of_any_size_merge_as_the_whole_does)
{
    const struct prf_gcda once = long_run(1), twice = long_run(2);
    const size_t last_checksum = once.bytes.size - 8 - sizeof(uint64_t) * 39 - 8 - 4;
    for (size_t size = 64; size < 400; size++) {
        const struct prf_span file = new_copy(once.bytes.memory.data, once.bytes.size);
        assert_int_equal(merge_in_parts(&once, file, size, false), PRF_GCDA_SAME);
        assert_memory_equal(file.data, twice.bytes.memory.data, file.size);
        assert_int_equal(merge_in_parts(&once, file, size, true), PRF_GCDA_SAME);
        assert_memory_equal(file.data, once.bytes.memory.data, file.size);
        file.data[last_checksum] ^= 1;
        assert_int_equal(merge_in_parts(&once, file, size, false), PRF_GCDA_STALE);
        free(file.data);
    }
}

TEST(the_memory_grows_and_a_lack_of_it_is_noted)
{
    static uint64_t counters[50000];
    for (size_t i = 0; i < PRF_LENGTH(counters); i++)
        counters[i] = i;
    struct prf_gcda gcda = {0};
    prf_gcda_start(&gcda, GCC_11_1, STAMP);
    prf_gcda_add_arcs(&gcda, PRF_LENGTH(counters), counters);
    assert_false(gcda.out_of_memory);
    assert_int_equal(gcda.bytes.size, 20 + sizeof counters);
    for (size_t i = 0; i < PRF_LENGTH(counters); i++)
        assert_int_equal(prf_load_u32(gcda.bytes.memory.data + 20 + 8 * i), i);
    assert_int_equal(host_allocations(), 1);

    host_is_out_of_memory = true;
    for (size_t more = gcda.bytes.memory.size / sizeof counters; more--;)
        prf_gcda_add_arcs(&gcda, PRF_LENGTH(counters), counters);
    assert_true(gcda.out_of_memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(counts_and_runs_add_up_in_each_layout),
        CASE(a_changed_word_is_stale_or_damaged_unless_it_is_a_count),
        CASE(a_cut_file_is_damaged_but_an_empty_one_is_not),
        CASE(parts_of_any_size_merge_as_the_whole_does),
        CASE(the_memory_grows_and_a_lack_of_it_is_noted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
