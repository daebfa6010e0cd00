/* The subcommands. Each takes its own name and arguments, and returns the exit status. */
#ifndef PRF_TOOL_COMMON_COMMAND_H
#define PRF_TOOL_COMMON_COMMAND_H

#include "tool/common/support.h"

#include <getopt.h>

int run_command(int count, char **words);
int report_command(int count, char **words);
int tests_command(int count, char **words);
int check_command(int count, char **words);
int merge_command(int count, char **words);

struct syntax {
    const char *letters; /* for getopt_long, with "h" among them */
    const struct option *options;
    const char *help;
};

#define HELP_OPTION {"help", no_argument, NULL, 'h'}

/* The next option, or -1 after the last. Exits after --help or a mistake. */
int next_option(int count, char **words, const struct syntax *syntax);

/* Says what is wrong with the arguments and how they should be, and exits with status 2. */
_Noreturn void misused(const struct syntax *syntax, const char *mistake);

#endif
