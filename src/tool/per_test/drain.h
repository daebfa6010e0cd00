/* Moving the counts of a test process's live file to the ordinary profile of its module. */
#ifndef PRF_TOOL_PER_TEST_DRAIN_H
#define PRF_TOOL_PER_TEST_DRAIN_H

#include "tool/merge/raw_file.h"

/* A file of profiles, mapped for writing. While it is held, no process can start to use it. */
struct pool {
    const char *path;
    int descriptor;
    struct prf_span bytes;
    struct raw_file file;
    bool held;
};

/* If the file cannot be read, it has no profiles. */
struct pool open_pool(const char *path);
void close_pool(struct pool *pool);

/* Whether a process may still count in it. */
bool is_in_use(const struct pool *pool);

/* Moves the counts of a file that is not in use to `folder`. If the file is then fit for another
 * process it stays, and the result is true. Where there is an error the counts stay too. */
bool drain_pool(struct pool *pool, const char *folder);

#endif
