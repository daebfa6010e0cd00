/* Building a .gcda file in memory, and merging it into the one on disk. */
#ifndef PRF_GCOV_GCDA_H
#define PRF_GCOV_GCDA_H

#include "file/file.h"
#include "support/abi.h"

/* One run's file, built in memory. */
struct prf_gcda {
    struct prf_list bytes;
    const char *path;     /* if set, where an earlier run's may tell how large it will be */
    uint32_t gcc_version; /* ten times the major number, plus the minor */
    bool out_of_memory;
};

void prf_gcda_start(struct prf_gcda *gcda, uint32_t version, uint32_t stamp);
void prf_gcda_add_function(struct prf_gcda *gcda, uint32_t id, uint32_t line_checksum,
                           uint32_t graph_checksum);
/* Returns where the counts start. */
size_t prf_gcda_add_arcs(struct prf_gcda *gcda, uint32_t count, const uint64_t *counters);
void prf_gcda_add_summary(struct prf_gcda *gcda);
void prf_gcda_end(struct prf_gcda *gcda);

/* One of the counts that start at `at`. */
uint64_t prf_gcda_count(const struct prf_gcda *gcda, size_t at, size_t index);

struct prf_gcda_merge {
    enum {
        PRF_GCDA_SAME,
        PRF_GCDA_STALE, /* from an earlier build of the object, or empty */
        PRF_GCDA_DAMAGED
    } mismatch;
    bool subtracts; /* takes the run out again */
    uint64_t file_size;
    size_t at, record_at; /* how far it has come, and the start of the record there */
};

static inline struct prf_gcda_merge prf_gcda_begin_merge(uint64_t file_size)
{
    return (struct prf_gcda_merge){file_size ? PRF_GCDA_SAME : PRF_GCDA_STALE,
                                   .file_size = file_size};
}

/* Adds the run's counts to `part`, which has the file from `merge->at` on: 64 bytes or more, or all
 * the rest. It may leave a few for the next. After a mismatch the part is of no more use. */
void prf_gcda_merge(const struct prf_gcda *gcda, struct prf_gcda_merge *merge,
                    struct prf_span part);

/* What decides where files go, as it was when the module was loaded. */
struct prf_gcda_origin {
    const char *directory, *prefix, *strip;
    struct prf_span strings; /* holds those three */
    struct prf_file_id directory_id;
};

/* False if there is no memory. */
bool prf_gcda_note_origin(const struct prf_call *call, struct prf_gcda_origin *origin);

/* Makes `path` the file for `name`, by GCOV_PREFIX and GCOV_PREFIX_STRIP. Those come from
 * `ask`, unless it is NULL. */
void prf_gcda_locate(const struct prf_gcda_origin *origin, const char *name, prf_getenv *ask,
                     struct prf_path *path);

/* Merges the run into the file at `call->path`. Returns zero or an error number. */
int prf_gcda_store(const struct prf_call *call, const struct prf_gcda *gcda);

#endif
