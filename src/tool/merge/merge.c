#include "tool/common/command.h"

#include "tool/common/files.h"
#include "tool/merge/gather.h"

#include <stdlib.h>

static const struct syntax syntax = {
    "ho:",
    (const struct option[]){HELP_OPTION,
                            {"output", required_argument, NULL, 'o'},
                            {"raw-version", required_argument, NULL, 'r'},
                            {0}},
    "usage: libprofile merge [--raw-version N] -o OUT INPUT...\n"
    "\n"
    "Adds up raw profiles of versions 5 to 11, from any machine, into one raw file, with one\n"
    "profile for each module. An INPUT is a file, or a folder to search. Damaged inputs are\n"
    "named and skipped.\n"
    "\n"
    "  -o, --output OUT   the file to write; it is written whole or not at all\n"
    "  --raw-version N    its version; by default the newest among the inputs\n"
    "\n"
    "  raw version     5        7    8         9    10        11\n"
    "  llvm-profdata   11, 12   13   14 - 17   18   19 - 22   23\n"};

static const struct prf_format *parse_version(const char *word)
{
    char *end;
    const unsigned long number = strtoul(word + (*word == 'v'), &end, 10);
    const uint32_t known = *end || number > UINT8_MAX ? 0 : (uint32_t)number;
    if (prf_format_of(known))
        return prf_format_of(known);
    const struct prf_format *const meant = prf_format_of_llvm(known);
    misused(&syntax, text("the raw version must be %d to %d, not \"%s\"%s",
                          LIBPROFILE_OLDEST_RAW_VERSION, LIBPROFILE_NEWEST_RAW_VERSION, word,
                          meant ? text(". LLVM %u reads version %u.", known, meant->version) : ""));
}

int merge_command(int count, char **words)
{
    const char *output = NULL;
    const struct prf_format *format = NULL;
    for (int option; (option = next_option(count, words, &syntax)) != -1;)
        if (option == 'o')
            output = optarg;
        else
            format = parse_version(optarg);
    if (!output || optind == count)
        misused(&syntax, output ? "name the profiles to merge" : "name the output with -o");
    if (equal(output, "-"))
        misused(&syntax, "to write to the standard output, name /dev/stdout");

    struct list files = {0};
    for (int i = optind; i < count; i++)
        list_profiles(&files, words[i]);
    for (size_t i = 0; i < files.count; i++)
        if (is_same_file(files.items[i], output))
            fail("%s is one of the inputs, which are never changed. Choose another output, or "
                 "remove this one.",
                 output);

    struct sum sum = {0};
    if (!gather(&sum, &files, NULL))
        fail(NOTHING_READ);
    /* No release reads version 6, and the next holds all that it does. */
    if (!format)
        format = sum.newest->first_llvm ? sum.newest : prf_format_of(sum.newest->version + 1U);
    save_sum(&sum, format, output);
    if (ends_with(output, ".profdata"))
        say("%s is a raw profile, whatever its name. llvm-cov and compilers need it indexed, by "
            "\"llvm-profdata merge\".",
            output);
    sum_free(&sum);
    list_free(&files);
    return EXIT_SUCCESS;
}
