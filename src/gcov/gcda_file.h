/* Where a .gcda file goes, and how a run gets into it. */
#ifndef PRF_GCOV_GCDA_FILE_H
#define PRF_GCOV_GCDA_FILE_H

#include "core/descriptor.h"
#include "file/path.h"
#include "gcov/gcda.h"

/* What decides where files go, as it was when the module was loaded. */
struct prf_gcda_origin {
    const char *directory, *prefix, *strip;
    struct prf_span strings; /* holds those three */
    struct prf_file_id directory_id;
};

/* False if there is no memory. */
bool prf_gcda_note_origin(const struct prf_call *call, struct prf_gcda_origin *origin);

/* Makes `call->path` the file for `name`, by GCOV_PREFIX and GCOV_PREFIX_STRIP. Those come from
 * `ask`, unless it is NULL. */
void prf_gcda_locate(const struct prf_call *call, const struct prf_gcda_origin *origin,
                     const char *name, prf_getenv *ask);

/* Merges the run into that file. Returns zero or an error number. */
int prf_gcda_store(const struct prf_call *call, const struct prf_gcda *gcda);

#endif
