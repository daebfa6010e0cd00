/* Unified diffs. Nothing here looks at a file. */
#ifndef PRF_TOOL_CHANGES_PATCH_H
#define PRF_TOOL_CHANGES_PATCH_H

#include "tool/changes/changes.h"
#include "tool/common/index.h"

/* What a patch says of one file. */
struct file_diff {
    char *name[SIDES];    /* without git's "a/" and "b/"; NULL where the file does not exist */
    size_t tree_length;   /* of a start that may name a copy of the project, as in "new/src/x.c" */
    uint64_t blob[SIDES]; /* hashes of git's names for the contents, or zero */
    struct edit *edits;
    size_t edit_count;
    uint64_t added_digest; /* of the lines that the edits add, by hash_line */
};

struct patch {
    struct file_diff *diffs;
    size_t diff_count;
    const char *fault;  /* NULL, or words to follow the patch's name */
    size_t faulty_line; /* zero if the fault is of the whole */
};

/* Writes over the text. The oldest diff comes first. */
struct patch parse_patch(struct prf_span text);
void free_patch(struct patch *patch);

/* Mail and editors change the space at the end of a line, so that does not count. */
uint64_t hash_line(uint64_t digest, struct prf_span line);

/* series.c. Makes `file` go on to where the edits lead, which start from its new side. */
void add_later_edits(struct changed_file *file, const struct edit *edits, size_t count);

/* series.c. Turns the diffs round if the newest is first, as from "git log -p". */
void put_oldest_first(struct patch *patch);

/* changes.c. Finds the patch's files, whose names are from `folder`. */
struct changes apply_names(const struct patch *patch, const char *folder);

#endif
