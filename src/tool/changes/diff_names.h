/* The names of files, as the headers of a diff spell them. */
#ifndef PRF_TOOL_CHANGES_DIFF_NAMES_H
#define PRF_TOOL_CHANGES_DIFF_NAMES_H

#include "tool/changes/patch.h"

/* A new string: a name in C's quotes, or else all before a tab. */
char *unquoted(struct prf_span spelling);

/* From what follows "diff --git ". Sets nothing unless that names one file twice. */
void name_by_git_header(struct file_diff *diff, struct prf_span names);

/* From what follows "--- " and "+++ ". These name two versions of one file, and not a rename. */
void name_by_labels(struct file_diff *diff, const struct prf_span labels[SIDES]);

#endif
