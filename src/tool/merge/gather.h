/* From the profiles that a user names to one raw file: the work that merge and report share. */
#ifndef PRF_TOOL_MERGE_GATHER_H
#define PRF_TOOL_MERGE_GATHER_H

#include "tool/merge/sum.h"

/* Adds `path` to the list or, for a folder, the raw profiles beneath it. Fails if it is absent. */
void list_profiles(struct list *files, const char *path);

/* Temporal profiles, whose order of calls a sum would lose. */
struct unsummed {
    struct list files;
    const struct prf_format *format; /* of the first */
};

/* Adds up the files. Damaged ones are named and skipped. False if none is sound. Fails if sound
 * ones can be neither added nor left in `unsummed`, which may be NULL. */
bool gather(struct sum *sum, const struct list *files, struct unsummed *unsummed);
#define NOTHING_READ "there is no profile that can be read"

/* Writes the whole sum to `path`, and warns of what `format` cannot hold; or fails. */
void save_sum(const struct sum *sum, const struct prf_format *format, const char *path);

#endif
