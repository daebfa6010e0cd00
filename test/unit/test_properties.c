/* Properties of buffers, on random modules. PROPERTY_SEED chooses other modules. */
#include "unit.h"

#include "specimen.h"

static uint64_t first_seed(void)
{
    const char *const text = getenv("PROPERTY_SEED");
    return text ? strtoull(text, NULL, 0) : 1;
}

/* Two loads of one module that have both run, and the first one's profile. */
struct trial {
    uint64_t seed;
    struct specimen *source, *target;
    uint32_t version;
    struct prf_span bytes;
    struct counts in_profile, in_target;
};

static void for_random_trials(size_t trials, void (*property)(struct trial *))
{
    uint64_t seeds = first_seed();
    while (trials--) {
        struct trial trial = {.seed = random_word(&seeds)};
        const struct shape shape = random_shape(&trial.seed);
        const uint32_t oldest = shape.variant & BYTES ? 8 : OLDEST;
        trial.version = oldest + (uint32_t)random_below(&trial.seed, NEWEST + 1 - oldest);
        if (random_below(&trial.seed, 2))
            trial.version = shape.version;
        trial.source = specimen_new(shape);
        trial.target = specimen_new(shape);
        specimen_run(trial.source, &trial.seed, &trial.in_profile);
        specimen_run(trial.target, &trial.seed, &trial.in_target);
        narrow_counts(&trial.in_profile, trial.version);
        trial.bytes = specimen_write(trial.source, trial.version);
        property(&trial);
        free(trial.bytes.data);
        specimen_free(trial.source);
        specimen_free(trial.target);
        host_release_all();
    }
}

static enum libprofile_status merge(struct trial *trial, const uint8_t *data, size_t size)
{
    const enum libprofile_status status = prf_buffer_check(&trial->target->binary, data, size);
    assert_int_equal(prf_buffer_merge(&trial->target->binary, data, size), status);
    return status;
}

static void round_trip(struct trial *trial)
{
    assert_int_equal(trial->bytes.size % 8, 0);
    assert_true(profile_holds(trial->source, trial->bytes, &trial->in_profile));
    prf_reset(&trial->target->binary);
    assert_true(specimen_holds(trial->target, &(struct counts){0}));
    assert_int_equal(merge(trial, trial->bytes.data, trial->bytes.size), LIBPROFILE_OK);
    assert_true(specimen_holds(trial->target, &trial->in_profile));
}

TEST(a_profile_merged_after_a_reset_gives_its_counts_back)
{
    for_random_trials(1000, round_trip);
}

static void adds_up(struct trial *trial)
{
    for (int round = 0; round < 3; round++) {
        const size_t coff_padding = random_below(&trial->seed, 8);
        const struct prf_span space = new_zeros(coff_padding + trial->bytes.size);
        prf_copy(space.data + coff_padding, trial->bytes.data, trial->bytes.size);
        assert_int_equal(merge(trial, space.data + coff_padding, trial->bytes.size), LIBPROFILE_OK);
        assert_memory_equal(space.data + coff_padding, trial->bytes.data, trial->bytes.size);
        read_profile(trial->source, trial->bytes, &trial->in_target);
        specimen_run(trial->target, &trial->seed, &trial->in_target);
        assert_true(specimen_holds(trial->target, &trial->in_target));
        free(space.data);
    }
}

TEST(merges_add_up_at_any_alignment)
{
    for_random_trials(1000, adds_up);
}

static void truncations(struct trial *trial)
{
    for (size_t size = 0; size < trial->bytes.size; size++) {
        /* Stock's buffers end here. */
        if (size == values_offset(trial->bytes.data))
            continue;
        const struct prf_span cut = new_copy(trial->bytes.data, size);
        assert_int_equal(merge(trial, cut.data, size), LIBPROFILE_TRUNCATED);
        free(cut.data);
    }
    assert_true(specimen_holds(trial->target, &trial->in_target));
}

TEST(any_truncation_is_refused_and_changes_nothing)
{
    for_random_trials(200, truncations);
}

static void without_values(struct trial *trial)
{
    const struct prf_span cut = new_copy(trial->bytes.data, values_offset(trial->bytes.data));
    struct counts sum = trial->in_target;
    read_profile(trial->source, trial->bytes, &sum);
    for (size_t i = 0; i < MAX_FUNCTIONS; i++)
        prf_copy(sum.of[i].values, trial->in_target.of[i].values, sizeof sum.of[i].values);
    assert_int_equal(merge(trial, cut.data, cut.size), LIBPROFILE_OK);
    assert_true(specimen_holds(trial->target, &sum));
    free(cut.data);
}

TEST(a_cut_at_the_value_data_merges_the_counters)
{
    for_random_trials(200, without_values);
}

static void damage(struct trial *trial)
{
    for (int round = 0; round < 200; round++) {
        const struct prf_span bytes = new_copy(trial->bytes.data, trial->bytes.size);
        const size_t at = random_below(&trial->seed, bytes.size);
        bytes.data[at] ^= (uint8_t)(1U << random_below(&trial->seed, 8));
        const struct prf_span before = specimen_write(trial->target, trial->target->shape.version);
        const bool refused = merge(trial, bytes.data, bytes.size) != LIBPROFILE_OK;
        const struct prf_span after = specimen_write(trial->target, trial->target->shape.version);
        assert_true(!refused || prf_span_equal(before, after));
        /* Even a flaw that no check can see must leave a module that writes sound profiles. */
        assert_int_equal(prf_buffer_check(&trial->source->binary, after.data, after.size), 0);
        free(bytes.data);
        free(before.data);
        free(after.data);
    }
}

TEST(a_damaged_buffer_is_taken_whole_or_not_at_all)
{
    for_random_trials(50, damage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_profile_merged_after_a_reset_gives_its_counts_back),
        CASE(merges_add_up_at_any_alignment),
        CASE(any_truncation_is_refused_and_changes_nothing),
        CASE(a_cut_at_the_value_data_merges_the_counters),
        CASE(a_damaged_buffer_is_taken_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
