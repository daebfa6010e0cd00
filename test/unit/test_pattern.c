/* File name patterns. */
#include "unit.h"

#include "output/output.h"

static uint8_t build_id[] = {0x01, 0xAB, 0xF0};
static const struct prf_pattern_inputs usual = {.process = 1234,
                                                .signature = UINT64_MAX,
                                                .host = "host%p",
                                                .temporary_directory = "/t%p",
                                                .build_id = {build_id, sizeof build_id}};
#define SIGNATURE "18446744073709551615"

static char expansion[512];

static struct prf_pattern_traits expand(const char *pattern, struct prf_pattern_inputs inputs)
{
    struct prf_text text = prf_text_in(expansion, sizeof expansion);
    return prf_pattern_expand(pattern, &inputs, &text);
}

TEST(specifiers_expand_and_unknown_ones_stay)
{
    static const struct {
        const char *pattern, *name;
        bool pool, live;
    } cases[] = {
        {"", "", false, false},
        {"a/b.profraw", "a/b.profraw", false, false},
        {"%p-%p", "1234-1234", false, false},
        {"%t%b", "/t%p/01abf0", false, false},
        {"%B", "01abf0", false, false},
        {"%m", SIGNATURE "_0", true, false},
        {"%1m", SIGNATURE "_0", true, false},
        {"%0m", SIGNATURE "_0", true, false},
        {"x%4m.y", "x" SIGNATURE "_2.y", true, false},
        {"%12m", SIGNATURE "_10", true, false},
        {"%999999999m", SIGNATURE "_1234", true, false},
        {"%9999999999m", "%9999999999m", false, false},
        {"a%cb", "ab", false, true},
        {"%c%m%p", SIGNATURE "_01234", true, true},
        {"%z%4p%4", "%z%4p%4", false, false},
        {"%%p", "%%p", false, false},
        {"a%", "a%", false, false},
    };
    for (size_t i = 0; i < PRF_LENGTH(cases); i++) {
        const struct prf_pattern_traits traits = expand(cases[i].pattern, usual);
        assert_string_equal(expansion, cases[i].name);
        assert_int_equal(traits.fault, PRF_PATTERN_FINE);
        assert_int_equal(traits.pool, cases[i].pool);
        assert_int_equal(traits.live, cases[i].live);
    }
}

TEST(traits_say_what_a_name_depends_on)
{
    assert_true(expand("%h", usual).has_host);
    assert_string_equal(expansion, "host%p");
    assert_true(expand("%p", usual).by_process && expand("%2m", usual).by_process);
    assert_true(expand("a%C", usual).has_capital_c);
    const struct prf_pattern_traits plain = expand("%m%c%t%%C", usual);
    assert_false(plain.has_host || plain.by_process || plain.has_capital_c);
}

TEST(the_first_of_a_pool_can_be_asked_for)
{
    struct prf_pattern_inputs inputs = usual;
    inputs.first_of_pool = true;
    expand("%4m", inputs);
    assert_string_equal(expansion, SIGNATURE "_0");
}

TEST(faults_are_named)
{
    const struct prf_pattern_inputs bare = {.temporary_directory = ""};
    assert_int_equal(expand("%m%2m", usual).fault, PRF_PATTERN_TWO_POOLS);
    assert_int_equal(expand("%c%c", usual).fault, PRF_PATTERN_TWO_LIVES);
    assert_int_equal(expand("%t/a%p", bare).fault, PRF_PATTERN_NO_TMPDIR);
    assert_int_equal(expand("%b.profraw", bare).fault, PRF_PATTERN_NO_BUILD_ID);
    assert_int_equal(expand("%B.profraw", bare).fault, PRF_PATTERN_FINE);
}

TEST(a_name_fits_exactly_or_is_too_long)
{
    static const char whole[] = "a1234/t%p/01abf0" SIGNATURE "_0";
    for (size_t capacity = 1; capacity <= sizeof whole; capacity++) {
        char *const space = (char *)new_zeros(capacity).data;
        struct prf_text text = prf_text_in(space, capacity);
        assert_int_equal(prf_pattern_expand("a%p%t%b%m", &usual, &text).fault,
                         capacity < sizeof whole ? PRF_PATTERN_TOO_LONG : PRF_PATTERN_FINE);
        assert_int_equal(strlen(space), capacity - 1);
        assert_memory_equal(space, whole, capacity - 1);
        free(space);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(specifiers_expand_and_unknown_ones_stay), CASE(traits_say_what_a_name_depends_on),
        CASE(the_first_of_a_pool_can_be_asked_for),    CASE(faults_are_named),
        CASE(a_name_fits_exactly_or_is_too_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
