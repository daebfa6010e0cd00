/* Where a .gcda file goes, and how a run gets into it. */
#ifndef PRF_GCOV_GCDA_FILE_H
#define PRF_GCOV_GCDA_FILE_H

#include "gcov/gcda.h"
#include "output/name.h"

/* Applies GCOV_PREFIX and GCOV_PREFIX_STRIP. A relative result is put under `directory`. */
void prf_gcda_locate(struct prf_path *path, const char *name, const char *directory);

/* Merges the run into the file. `scratch` is two paths. */
int prf_gcda_store(const struct prf_gcda *gcda, struct prf_path *path, struct prf_path *scratch);

#endif
