/* What the arguments of a report name: profiles, and the code that they are about. */
#ifndef PRF_TOOL_REPORT_INPUTS_H
#define PRF_TOOL_REPORT_INPUTS_H

#include "tool/coverage/build.h"

struct inputs {
    struct list profiles; /* each file once */
    struct list folders;  /* where sources may be: the current one, and those of the build */
};

/* The first word names profiles. Each other names a profile, a binary, or a folder of either. If
 * none names code, that beneath the current folder is loaded. Fails on a word that names nothing.
 */
struct inputs find_inputs(struct build *build, char *const *words, size_t count);

/* Loads only code: the binaries and folders that are named, or else the current folder; and
 * what the folder `tests` has of doctests. Returns the folders where sources may be. */
struct list find_binaries(struct build *build, const struct list *names, const char *tests);

#endif
