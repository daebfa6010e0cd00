#include "tool/common/command.h"

#include "tool/common/files.h"
#include "tool/run/rust/doctests.h"
#include "tool/run/shims.h"

#include <libprofile/libprofile.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MISUSE = 2 };

static const struct syntax overview = {
    .help = "usage: libprofile run|report|tests|check|merge [ARGUMENT]...\n"
            "\n"
            "  run      run a build or its tests with libprofile in every instrumented link\n"
            "  report   turn a folder of profiles into a coverage report or a PGO profile\n"
            "  tests    say which tests ran a line, or reach a change\n"
            "  check    say which runtime a binary has, or what is wrong with a profile\n"
            "  merge    add up raw profiles of any version into one raw file\n"
            "\n"
            "From a clean project to a report:\n"
            "\n"
            "  libprofile run --coverage -o profiles -- make CC=clang check\n"
            "  libprofile report profiles\n"
            "\n"
            "Each command has --help. --version prints the version.\n"};

void misused(const struct syntax *syntax, const char *mistake)
{
    if (mistake)
        say("%s", mistake);
    fprintf(stderr, "%.*s\n", (int)strcspn(syntax->help, "\n"), syntax->help);
    exit(MISUSE);
}

int next_option(int count, char **words, const struct syntax *syntax)
{
    /* LLVM's tools take -output=FILE, which must not be read as -o utput=FILE. */
    const int option = getopt_long_only(count, words, syntax->letters, syntax->options, NULL);
    if (option == '?')
        misused(syntax, NULL);
    if (option == 'o' && !*optarg)
        misused(syntax, "the name after -o is empty");
    if (option == 'h') {
        fputs(syntax->help, stdout);
        exit(EXIT_SUCCESS);
    }
    return option;
}

static int dispatch(int count, char **words)
{
    static const struct {
        const char *name;
        int (*function)(int count, char **words);
    } commands[] = {{"run", run_command},
                    {"report", report_command},
                    {"tests", tests_command},
                    {"check", check_command},
                    {"merge", merge_command}};
    static char program[] = "libprofile";
    if (count < 1)
        misused(&overview, "name a command");
    for (size_t i = 0; i < PRF_LENGTH(commands); i++)
        if (equal(words[0], commands[i].name)) {
            words[0] = program; /* getopt starts its messages with it */
            return commands[i].function(count, words);
        }
    if (equal(words[0], "--version") || equal(words[0], "-V"))
        puts("libprofile " LIBPROFILE_VERSION);
    else if (equal(words[0], "--help") || equal(words[0], "-h") || equal(words[0], "help"))
        fputs(overview.help, stdout);
    else
        misused(&overview, text("there is no command \"%s\"", words[0]));
    return EXIT_SUCCESS;
}

static bool is_linker_name(const char *name)
{
    return equal(name, "ld") || starts_with(name, "ld.") || equal(name, "ld64.lld") ||
           equal(name, "lld-link") || starts_with(name, "wasm-");
}

int main(int count, char **words)
{
    const char *const name = count ? base_name(words[0]) : "";
    if (is_linker_name(name))
        act_as_linker(words);
    if (equal(name, "rustc"))
        act_as_rustc(words);
    if (equal(name, "rustdoc"))
        act_as_rustdoc(words);
    if (starts_with(name, DOCTEST_LINKER))
        act_as_doctest_linker(words);
    const int status = dispatch(count - 1, words + 1);
    if (fflush(stdout))
        fail("cannot write the output: %s", strerror(errno));
    return status;
}
