/* Windows, WebAssembly and Mach-O binaries. We read only the names of their sections, which is
 * enough to hand them to llvm-cov. */
#ifndef PRF_TOOL_COMMON_OTHER_BINARY_H
#define PRF_TOOL_COMMON_OTHER_BINARY_H

#include "tool/common/support.h"

struct other_binary {
    const char *format; /* its name, for users; NULL if the file is none of these */
    bool linked, has_counters, has_mapping;
};

/* Whether a file that starts so may be one. */
bool has_other_binary_magic(struct prf_span start);

/* The file may be damaged. */
struct other_binary read_other_binary(struct prf_span bytes);

#endif
