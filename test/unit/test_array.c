/* Loops over whole sections and count arrays, against plain arithmetic. */
#include "unit.h"

#include "counts/counts.h"

enum { LONGEST = 200 };
static uint64_t seed = 1;

static struct prf_span new_random(size_t size)
{
    const struct prf_span span = new_zeros(size);
    random_fill(&seed, span.data, size);
    return span;
}

TEST(one_odd_byte_is_found_wherever_it_is)
{
    for (size_t size = 0; size < LONGEST; size++) {
        const size_t offset = size % 7;
        const uint8_t byte = size % 2 ? 0xFF : 0;
        const struct prf_span space = new_random(offset + size);
        uint8_t *const data = space.data + offset;
        prf_fill(data, byte, size);
        assert_true(prf_is_filled(data, size, byte));
        for (size_t at = 0; at < size; data[at++] = byte) {
            data[at] ^= (uint8_t)(1U << at % 8);
            assert_false(prf_is_filled(data, size, byte));
        }
        free(space.data);
    }
}

TEST(the_line_of_one_odd_byte_is_named)
{
    for (size_t size = PRF_CHUNK_SIZE; size <= PRF_CHUNK_SIZE; size -= 35) {
        const struct prf_span zeros = new_zeros(size), a = new_random(size),
                              b = new_copy(a.data, size);
        for (size_t at = 0; at < size; at++) {
            zeros.data[at] = 1;
            a.data[at] ^= 1;
            assert_int_equal(prf_differing_lines(zeros.data, NULL, size), UINT64_C(1) << at / 64);
            assert_int_equal(prf_differing_lines(a.data, b.data, size), UINT64_C(1) << at / 64);
            zeros.data[at] = 0;
            a.data[at] ^= 1;
        }
        free(zeros.data);
        free(a.data);
        free(b.data);
    }
}

static void combine_plainly(uint8_t *into, const uint8_t *from, size_t size,
                            enum prf_merge_rule rule)
{
    for (size_t at = 0; at < size; at++) {
        if (rule == PRF_AND_BYTES)
            into[at] &= from[at];
        else if (rule == PRF_OR_BYTES)
            into[at] |= from[at];
        else if (at % 8 == 0)
            prf_store_u64(into + at, prf_load_u64(into + at) + prf_load_u64(from + at));
    }
}

TEST(each_rule_combines_at_any_size_and_alignment)
{
    for (enum prf_merge_rule rule = PRF_ADD_WORDS; rule <= PRF_OR_BYTES; rule++) {
        for (size_t size = 0; size < LONGEST; size += rule == PRF_ADD_WORDS ? 8 : 1) {
            for (size_t offset = 0; offset < 16; offset++) {
                const size_t other = random_below(&seed, 16);
                const struct prf_span from = new_random(other + size),
                                      sum = new_random(offset + size);
                const struct prf_span fast = new_copy(sum.data, sum.size);
                combine_plainly(sum.data + offset, from.data + other, size, rule);
                prf_combine(fast.data + offset, from.data + other, size, rule);
                assert_true(prf_span_equal(fast, sum));
                free(from.data);
                free(sum.data);
                free(fast.data);
            }
        }
    }
}

TEST(only_bits_under_the_mask_are_compared)
{
    for (size_t size = 0; size < LONGEST; size++) {
        const struct prf_span mask = new_random(64 * (1 + size % 3));
        const struct prf_span a = new_random(size), b = new_copy(a.data, size);
        for (size_t at = 0; at < size; at++) {
            const uint8_t bit = (uint8_t)(1U << random_below(&seed, 8));
            const bool equal = !(mask.data[at % mask.size] & bit);
            b.data[at] ^= bit;
            assert_int_equal(prf_equal_under(a.data, b.data, size, mask), equal);
            b.data[at] ^= bit;
        }
        free(mask.data);
        free(a.data);
        free(b.data);
    }
}

static size_t random_long_size(void)
{
    return PRF_LONG_RANGE - 64 + 8 * random_below(&seed, PRF_LONG_RANGE / 8);
}

/* Lanes meet at every quarter, give or take a rounding, and leave a tail. */
static size_t random_place_near_a_seam(size_t size)
{
    const size_t place = size / 4 * random_below(&seed, 5) + random_below(&seed, 1024);
    return prf_min(place - prf_min(place, 768), size - 1);
}

TEST(long_ranges_are_scanned_and_compared_to_the_last_byte)
{
    for (uint32_t round = 0; round < 20; round++) {
        const size_t size = random_long_size() + round;
        const struct prf_span mask = new_random(64 * (1 + random_below(&seed, 9)));
        const struct prf_span a = new_zeros(size), b = new_zeros(size);
        assert_true(prf_is_filled(a.data, size, 0));
        for (uint32_t tries = 0; tries < 300; tries++) {
            const size_t at =
                tries % 4 ? random_place_near_a_seam(size) : random_below(&seed, size);
            b.data[at] = (uint8_t)(1U << random_below(&seed, 8));
            assert_false(prf_is_filled(b.data, size, 0));
            assert_int_equal(prf_equal_under(a.data, b.data, size, mask),
                             !(mask.data[at % mask.size] & b.data[at]));
            b.data[at] = 0;
        }
        free(mask.data);
        free(a.data);
        free(b.data);
    }
}

TEST(long_ranges_are_combined_like_short_ones)
{
    for (uint32_t round = 0; round < 30; round++) {
        const enum prf_merge_rule rule = (enum prf_merge_rule)(round % 3);
        const size_t size = random_long_size(), offset = round % 7;
        const struct prf_span from = new_random(size), fast = new_random(offset + size + 1);
        const struct prf_span expected = new_copy(fast.data, fast.size);
        prf_combine(fast.data + offset, from.data, size, rule);
        combine_plainly(expected.data + offset, from.data, size, rule);
        assert_true(prf_span_equal(fast, expected));
        free(from.data);
        free(fast.data);
        free(expected.data);
    }
}

TEST(scattered_counts_in_a_long_array_are_merged_and_cleared)
{
    for (uint32_t round = 0; round < 36; round++) {
        const size_t size = (round % 4 < 2 ? 4 : 40) * random_long_size();
        const struct prf_span from = new_zeros(size), sum = new_zeros(size);
        for (size_t ranges = round % 6; ranges--;) {
            const size_t at = random_below(&seed, size);
            const size_t length = round % 2 ? 1 : random_long_size();
            random_fill(&seed, from.data + at, prf_min(length, size - at));
        }
        const struct prf_array array = {.data = sum.data, .size = size};
        prf_array_merge_in(&array, from.data);
        assert_true(prf_span_equal(sum, from));
        prf_array_clear(&array);
        assert_true(prf_is_filled(sum.data, size, 0));
        free(from.data);
        free(sum.data);
    }
}

enum { CHUNKS = 5, MAX_GAP = 800 };

/* An array with a gap and some uncounted lines. `flat` gets its counts as a profile has them. */
static struct prf_array random_array(enum prf_merge_rule rule, uint8_t *flat,
                                     struct prf_chunk *chunks)
{
    const size_t size = 8 * (1 + random_below(&seed, CHUNKS * PRF_CHUNK_SIZE / 8));
    const struct prf_gap gap = {8 * random_below(&seed, size / 8),
                                8 * random_below(&seed, MAX_GAP / 8)};
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        const uint64_t patterns[] = {0, UINT64_MAX, random_below(&seed, UINT32_MAX) * 0x100000001};
        chunks[chunk].counted = patterns[random_below(&seed, 3)];
        prf_fill(flat + chunk * PRF_CHUNK_SIZE, prf_uncounted_byte(rule), PRF_CHUNK_SIZE);
        for (size_t line = 0; line < 64; line++)
            if (chunks[chunk].counted >> line & 1)
                random_fill(&seed, flat + chunk * PRF_CHUNK_SIZE + line * PRF_LINE_SIZE,
                            PRF_LINE_SIZE);
    }
    uint8_t *const data = new_zeros(size + gap.size).data;
    prf_copy(data, flat, gap.at);
    prf_fill(data + gap.at, 0x5A, gap.size);
    prf_copy(data + gap.at + gap.size, flat + gap.at, size - gap.at);
    return (struct prf_array){.data = data, .size = size, .gap = gap, .rule = rule};
}

static void assert_array_is(const struct prf_array *array, const uint8_t *flat)
{
    const struct prf_gap gap = array->gap;
    assert_memory_equal(array->data, flat, gap.at);
    assert_true(prf_is_filled(array->data + gap.at, gap.size, 0x5A));
    assert_memory_equal(array->data + gap.at + gap.size, flat + gap.at, array->size - gap.at);
}

TEST(ranges_are_read_and_merged_out_across_gaps_and_idle_chunks)
{
    static uint8_t flat[CHUNKS * PRF_CHUNK_SIZE];
    for (uint32_t round = 0; round < 300; round++) {
        struct prf_chunk chunks[CHUNKS];
        struct prf_array array = random_array((enum prf_merge_rule)(round % 3), flat, chunks);
        array.chunks = round % 2 ? chunks : NULL;
        const size_t at = 8 * random_below(&seed, array.size / 8);
        const size_t size = 8 * random_below(&seed, (array.size - at) / 8 + 1);
        assert_int_equal(prf_array_is_uncounted(&array, at, size),
                         prf_is_filled(flat + at, size, prf_uncounted_byte(array.rule)));

        const struct prf_span into = new_random(size), sum = new_copy(into.data, size);
        combine_plainly(sum.data, flat + at, size, array.rule);
        prf_array_merge_out(&array, at, size, into.data);
        assert_true(prf_span_equal(into, sum));

        prf_fill(into.data, prf_uncounted_byte(array.rule), size);
        prf_array_read(&array, at, size, into.data);
        assert_memory_equal(into.data, flat + at, size);
        free(into.data);
        free(sum.data);
        free(array.data);
    }
}

TEST(merging_in_and_clearing_leave_the_gap_alone)
{
    static uint8_t flat[CHUNKS * PRF_CHUNK_SIZE], from[sizeof flat];
    for (uint32_t round = 0; round < 300; round++) {
        struct prf_chunk chunks[CHUNKS];
        const struct prf_array array = random_array((enum prf_merge_rule)(round % 3), flat, chunks);
        free(random_array(array.rule, from, chunks).data);
        prf_array_merge_in(&array, from);
        combine_plainly(flat, from, array.size, array.rule);
        assert_array_is(&array, flat);
        prf_array_clear(&array);
        prf_fill(flat, array.rule == PRF_AND_BYTES ? 0xFF : 0, array.size);
        assert_array_is(&array, flat);
        free(array.data);
    }
}

TEST(a_baseline_is_taken_off_without_wrapping_around)
{
    uint64_t counters[] = {10, 5, 7}, sums[] = {100, 100, 100};
    uint64_t baseline[] = {4, 6, 7}, expected[] = {106, 100, 100};
    const struct prf_array subtracted = {.data = (uint8_t *)baseline, .size = sizeof baseline};
    const struct prf_array array = {
        .data = (uint8_t *)counters, .size = sizeof counters, .subtracted = &subtracted};
    assert_false(prf_array_is_uncounted(&array, 0, 8));
    assert_true(prf_array_is_uncounted(&array, 8, 16));
    prf_array_merge_out(&array, 0, array.size, (uint8_t *)sums);
    assert_memory_equal(sums, expected, sizeof sums);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(one_odd_byte_is_found_wherever_it_is),
        CASE(the_line_of_one_odd_byte_is_named),
        CASE(each_rule_combines_at_any_size_and_alignment),
        CASE(only_bits_under_the_mask_are_compared),
        CASE(long_ranges_are_scanned_and_compared_to_the_last_byte),
        CASE(long_ranges_are_combined_like_short_ones),
        CASE(scattered_counts_in_a_long_array_are_merged_and_cleared),
        CASE(ranges_are_read_and_merged_out_across_gaps_and_idle_chunks),
        CASE(merging_in_and_clearing_leave_the_gap_alone),
        CASE(a_baseline_is_taken_off_without_wrapping_around),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
