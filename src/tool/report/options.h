/* The options of "libprofile report". */
#ifndef PRF_TOOL_REPORT_OPTIONS_H
#define PRF_TOOL_REPORT_OPTIONS_H

#include "tool/common/command.h"
#include "tool/coverage/coverage.h"
#include "tool/coverage/selection.h"

struct report_options {
    const char *folder;
    char *root;
    const char *since, *patch; /* at most one is set */
    bool keep_unmatched;
    struct selection selection;
    struct gate gate;
};

/* Leaves `optind` at the first other argument, of which there is one. Exits after a mistake. */
struct report_options read_report_options(int count, char **words);
void free_report_options(struct report_options *options);

/* Adds the rule of a --map option. Exits after a mistake, with the usage of `command`. */
void add_map(struct path_map *map, const char *typed, const struct syntax *command);

#endif
