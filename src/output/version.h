/* The raw version of a module's files, and what there is to say about it. */
#ifndef PRF_OUTPUT_VERSION_H
#define PRF_OUTPUT_VERSION_H

#include "output/output.h"

/* The version to write. The first time, says what it cannot hold. */
const struct prf_format *prf_file_format(struct prf_output *output);

/* The module's own file, for messages. */
const char *prf_module_name(const struct prf_output *output);

#endif
