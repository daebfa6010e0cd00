/* LIBPROFILE_OPTIONS. */
#include "unit.h"

#include "process/process.h"

#include <signal.h>

static void assert_parses(const char *text, struct prf_options expected, size_t refused)
{
    struct prf_options options = {0};
    if (prf_options_parse(&options, text, false) != refused ||
        memcmp(&options, &expected, sizeof options) != 0)
        fail_msg("\"%s\" was misread", text ? text : "(null)");
}

#define GIVES(...) ((struct prf_options){__VA_ARGS__})

TEST(each_option_sets_its_own_field)
{
    assert_parses(NULL, GIVES(0), 0);
    assert_parses("", GIVES(0), 0);
    assert_parses("help=1", GIVES(.help = 1), 0);
    assert_parses("verbose=true", GIVES(.verbose = 1), 0);
    assert_parses("raw_version=6", GIVES(.raw_version = 6), 0);
    assert_parses("live=yes", GIVES(.live = 1), 0);
    assert_parses("scope=process", GIVES(.whole_process = 1), 0);
    assert_parses("sparse=on", GIVES(.sparse = 1), 0);
    assert_parses("keep", GIVES(.keep = 1), 0);
    assert_parses("atomic=1", GIVES(.atomic = 1), 0);
    assert_parses("dump_signal=10", GIVES(.dump_signal = 10), 0);
}

TEST(spelling_and_separators_are_forgiving)
{
    static const char *const texts[] = {
        "live=1:raw_version=11",       "live,raw_version=v11",        "live=1;raw_version=011",
        " live \t raw_version = 11\n", "::LIVE=On::Raw-Version=V11:", "--live --raw-version=11",
        "\"live=1:raw_version='11'\""};
    for (size_t i = 0; i < PRF_LENGTH(texts); i++)
        assert_parses(texts[i], GIVES(.live = 1, .raw_version = 11), 0);
}

TEST(the_last_word_counts)
{
    assert_parses("live:keep:sparse:help:live=0:keep=off:sparse=no:help=false", GIVES(0), 0);
    assert_parses("raw_version=6:raw_version=0:scope=process:scope=module", GIVES(0), 0);
}

TEST(a_bad_item_changes_nothing_and_spoils_no_other)
{
    assert_parses("keep:keep=2:live", GIVES(.keep = 1, .live = 1), 1);
    assert_parses("raw_version=6:raw_version=12:raw_version=4", GIVES(.raw_version = 6), 2);
    assert_parses("raw_version=4294967302:raw_version=6x:raw_version=-6", GIVES(0), 3);
    assert_parses("raw_version:scope:dump_signal:scope=all", GIVES(0), 4);
    assert_parses("live= keep=1", GIVES(.keep = 1), 1);
    assert_parses("=:=1:-:liv:lives:keep", GIVES(.keep = 1), 5);
    assert_parses("live_and_a_name_that_is_longer_than_any_word=1:keep", GIVES(.keep = 1), 1);
    assert_parses("live=1111111111111111111111111111111111111111:keep", GIVES(.keep = 1), 1);
}

TEST(signals_go_by_number_or_name)
{
    assert_parses("dump_signal=usr1", GIVES(.dump_signal = SIGUSR1), 0);
    assert_parses("dump_signal=SIGTERM", GIVES(.dump_signal = SIGTERM), 0);
    assert_parses("dump_signal=usr2:dump_signal=0", GIVES(0), 0);
#ifdef __linux__
    assert_parses("dump_signal=rtmin+3", GIVES(.dump_signal = (uint32_t)SIGRTMIN + 3), 0);
    assert_parses("dump_signal=SIGRTMAX-1", GIVES(.dump_signal = (uint32_t)SIGRTMAX - 1), 0);
#endif
}

TEST(signals_that_cannot_be_caught_are_refused)
{
    static const char *const texts[] = {
        "dump_signal=9",       "dump_signal=kill",   "dump_signal=11",    "dump_signal=1000",
        "dump_signal=sig",     "dump_signal=rtmin+", "dump_signal=hup-1", "dump_signal=hup-2",
        "dump_signal=rtmax+1", "dump_signal=+10"};
    for (size_t i = 0; i < PRF_LENGTH(texts); i++)
        assert_parses(texts[i], GIVES(0), 1);
}

TEST(numbers_stop_at_a_million)
{
    uint32_t number = 0;
    assert_true(prf_parse_number(" 42\n", &number));
    assert_int_equal(number, 42);
    assert_true(prf_parse_number("99999999999999999999999", &number));
    assert_int_equal(number, 1000000);
    assert_false(prf_parse_number("", &number));
    assert_false(prf_parse_number("4 2", &number));
    assert_false(prf_parse_number("-1", &number));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_option_sets_its_own_field), CASE(spelling_and_separators_are_forgiving),
        CASE(the_last_word_counts),           CASE(a_bad_item_changes_nothing_and_spoils_no_other),
        CASE(signals_go_by_number_or_name),   CASE(signals_that_cannot_be_caught_are_refused),
        CASE(numbers_stop_at_a_million),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
