/* The files and lines that a change touches, from git or from a patch. */
#ifndef PRF_TOOL_CHANGES_CHANGES_H
#define PRF_TOOL_CHANGES_CHANGES_H

#include "tool/common/support.h"

enum side { OLD, NEW, SIDES };

/* Lines count from 1. With a `count` of zero, it is the place just before the line `first`. */
struct line_range {
    uint32_t first, count;
};

/* Lines that were taken out, and those that were put in their place. It has no context lines. */
struct edit {
    struct line_range lines[SIDES];
    bool has_label; /* such as a case, which also steers what never runs its line */
};

struct changed_file {
    /* Whole, and with no link as far as they exist. The old is NULL for an added file, and the new
     * for a deleted one. They differ after a rename. */
    char *path[SIDES];
    struct edit *edits; /* in order; none for a binary file, or a mere rename or change of mode */
    size_t edit_count;
    bool untracked; /* a source file that git neither knows nor ignores; all its lines are new */
    bool unapplied; /* the file is absent, or lacks the lines that the patch adds */
};

struct changes {
    struct changed_file *files;
    size_t file_count;
};

/* These three fail with a message if they cannot do their work. */

/* A new string, with no link in it: `named` unless that is NULL, or else the top of the git work
 * tree, or else the current folder. */
char *find_root(const char *named);

/* From the merge base of `revision` and HEAD to the files as they are now. */
struct changes changes_since(const char *root, const char *revision);

/* A series of patches is taken as one. "-" is standard input. */
struct changes changes_in_patch(const char *root, const char *path);

void free_changes(struct changes *changes);

/* Whether the name is that of C, C++, Objective-C or Rust that is compiled by itself. */
bool is_unit_name(const char *path);

/* The same, or of a header. */
bool is_source_name(const char *path);

#endif
