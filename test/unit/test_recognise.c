/* Finding out which version a module was compiled for. */
#include "unit.h"

#include "specimen.h"

#define V(version) (UINT32_C(1) << (version))

static struct specimen *coverage_build(uint32_t version, size_t functions, bool bitmap)
{
    struct specimen *const specimen =
        specimen_new((struct shape){.version = version, .functions = functions, .bitmap = bitmap});
    specimen->llvm_major = 0;
    return specimen;
}

static prf_version_set survivors(const struct specimen *specimen)
{
    const struct prf_sections sections = {.records = prf_span_of(specimen->binary.records),
                                          .counters = prf_span_of(specimen->binary.counters),
                                          .bitmap = prf_span_of(specimen->binary.bitmap)};
    struct prf_traits traits;
    return prf_versions_by_structure(&sections, specimen->version_word, &traits);
}

static uint32_t recognised(struct specimen *specimen)
{
    assert_int_equal(prf_recognise(&specimen->binary)->status, LIBPROFILE_OK);
    return module_of(specimen)->records.format->version;
}

TEST(structure_leaves_only_the_known_ties)
{
    static const struct {
        uint32_t version;
        bool bitmap;
        prf_version_set survivors;
        uint32_t guess;
    } cases[] = {
        {5, false, V(5) | V(7), 7},   {7, false, V(5) | V(7), 7}, {8, false, V(8), 8},
        {9, false, V(9) | V(10), 10}, {9, true, V(9), 9},         {10, false, V(9) | V(10), 10},
        {10, true, V(10), 10},        {11, false, V(11), 11},     {11, true, V(11), 11}};
    for (size_t i = 0; i < PRF_LENGTH(cases); i++) {
        for (size_t functions = 1; functions <= MAX_FUNCTIONS; functions++) {
            struct specimen *const specimen =
                coverage_build(cases[i].version, functions, cases[i].bitmap);
            assert_int_equal(survivors(specimen), cases[i].survivors);
            assert_int_equal(recognised(specimen), cases[i].guess);
            specimen_free(specimen);
        }
    }
}

TEST(the_version_word_settles_it)
{
    for (uint32_t version = OLDEST; version <= NEWEST; version++) {
        struct specimen *const specimen = specimen_new(full_shape(version));
        specimen->llvm_major = 22;
        assert_int_equal(survivors(specimen), V(version));
        assert_int_equal(recognised(specimen), version);
        assert_true(module_of(specimen)->traits.has_sites);
        specimen_free(specimen);
    }
}

TEST(a_tie_goes_to_the_option_and_then_to_the_hint)
{
    static const struct {
        uint32_t version, option, hint, expected;
    } cases[] = {{9, 0, 18, 9}, {9, 9, 22, 9}, {9, 10, 18, 10}, {9, 6, 18, 9}, {9, 0, 14, 10},
                 {5, 0, 12, 5}, {5, 5, 0, 5},  {5, 6, 0, 7},    {8, 10, 22, 8}};
    for (size_t i = 0; i < PRF_LENGTH(cases); i++) {
        struct specimen *const specimen = coverage_build(cases[i].version, 3, false);
        ((struct prf_state *)specimen->binary.state)->wanted = prf_format_of(cases[i].option);
        specimen->llvm_major = cases[i].hint;
        assert_int_equal(recognised(specimen), cases[i].expected);
        specimen_free(specimen);
    }
}

static void assert_unusable(struct specimen *specimen, enum libprofile_status status)
{
    uint8_t buffer[256] = {0};
    specimen_count(specimen, 0, LIBPROFILE_CALL_TARGETS, 0, 0, 1);
    prf_reset(&specimen->binary);
    assert_int_equal(prf_buffer_write(&specimen->binary, buffer, sizeof buffer, NULL), status);
    assert_int_equal(prf_buffer_write_fixed(&specimen->binary, NULL, buffer), status);
    assert_int_equal(prf_buffer_merge(&specimen->binary, buffer, sizeof buffer), status);
    assert_true(prf_is_filled(buffer, sizeof buffer, 0));
    specimen_free(specimen);
}

TEST(an_unknown_version_word_is_an_error)
{
    struct specimen *const specimen = specimen_new(full_shape(11));
    specimen->version_word = IR | 12;
    assert_unusable(specimen, LIBPROFILE_UNKNOWN_VERSION);
}

TEST(a_version_word_that_the_records_contradict_is_an_error)
{
    struct specimen *const specimen = specimen_new(full_shape(8));
    specimen->version_word = IR | 10;
    assert_unusable(specimen, LIBPROFILE_MIXED_VERSIONS);
}

TEST(a_record_of_no_version_is_an_error)
{
    struct specimen *const specimen = coverage_build(8, 4, false);
    const struct specimen_function *const last = &specimen->function[3];
    prf_store_address(last->record + 16, (uintptr_t)last->counters + 1);
    assert_unusable(specimen, LIBPROFILE_MIXED_VERSIONS);
}

TEST(records_must_point_into_their_sections)
{
    const struct record_facts facts = record_facts(11);
    const struct {
        size_t field;
        uint32_t change;
    } flaws[] = {
        {facts.counter_count, 1}, {facts.counter_count, UINT32_C(1) << 29}, {facts.bitmap_size, 1}};
    for (size_t i = 0; i < PRF_LENGTH(flaws); i++) {
        struct specimen *const specimen = coverage_build(11, 1, true);
        uint8_t *const field = specimen->function[0].record + flaws[i].field;
        prf_store_u32(field, prf_load_u32(field) + flaws[i].change);
        assert_int_equal(survivors(specimen), 0);
        specimen_free(specimen);
    }
}

/* Version 9 has tail padding in both pointer widths. */
TEST(a_last_record_without_tail_padding_is_kept)
{
    struct specimen *const specimen = coverage_build(9, 4, false);
    struct counts counts = {0};
    uint64_t seed = 1;
    specimen->binary.records.end -= 4;
    prf_fill(specimen->binary.records.end, 0xFF, 4);
    assert_int_equal(recognised(specimen), 9);
    specimen_call(specimen, 3, &seed, &counts);
    const struct prf_span bytes = specimen_write(specimen, 9);
    assert_true(profile_holds(specimen, bytes, &counts));
    assert_int_equal(prf_load_u32(bytes.data + header_size(9) + 4 * record_facts(9).stride - 4), 0);
    assert_int_equal(prf_buffer_check(&specimen->binary, bytes.data, bytes.size), LIBPROFILE_OK);
    free(bytes.data);
    specimen_free(specimen);
}

TEST(a_last_record_that_lacks_a_field_is_refused)
{
    struct specimen *const specimen = coverage_build(9, 4, false);
    specimen->binary.records.end -= 8;
    assert_int_equal(survivors(specimen), 0);
    specimen_free(specimen);
}

TEST(comments_name_the_compiler)
{
    static const struct {
        const char *text;
        prf_version_set candidates;
        uint32_t version;
    } cases[] = {
        {"GCC: (Debian 12.2.0) 12.2.0|Ubuntu clang version 18.1.3 (1ubuntu1)", V(9) | V(10), 9},
        {"clang version 22.1.0", V(9) | V(10), 10},
        {"clang version 14.0.6|clang version 12.0.1", V(5) | V(7), 5},
        {"clang version 18.1.3|clang version 19.1.7", V(9) | V(10), 10},
        {"clang version 19.1.7|rustc version 1.78.0", V(9) | V(10), 10},
        {"clang version 12.0.1|clang version 22.1.0|clang version 13.0.1", V(5) | V(7), 7},
        {"rustc version 1.78.0", V(9) | V(10), 9},
        {"rustc version 1.95.0", V(9) | V(10), 10},
        {"rustc version 1.55.0", V(5) | V(7), 5},
        {"rustc version 1.56.0", V(5) | V(7), 7},
        {"clang version 14.0.6", V(9) | V(10), 0},
        {"clang version 18", V(9) | V(10), 9},
        {"clang version ", V(9) | V(10), 0},
        {"clang vers", V(9) | V(10), 0},
        {"", V(9) | V(10), 0},
    };
    for (size_t i = 0; i < PRF_LENGTH(cases); i++) {
        const struct prf_span comment = new_copy(cases[i].text, strlen(cases[i].text));
        assert_ptr_equal(prf_newest_format(prf_versions_in_comment(comment) & cases[i].candidates),
                         prf_format_of(cases[i].version));
        free(comment.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(structure_leaves_only_the_known_ties),
        CASE(the_version_word_settles_it),
        CASE(a_tie_goes_to_the_option_and_then_to_the_hint),
        CASE(an_unknown_version_word_is_an_error),
        CASE(a_version_word_that_the_records_contradict_is_an_error),
        CASE(a_record_of_no_version_is_an_error),
        CASE(records_must_point_into_their_sections),
        CASE(a_last_record_without_tail_padding_is_kept),
        CASE(a_last_record_that_lacks_a_field_is_refused),
        CASE(comments_name_the_compiler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
