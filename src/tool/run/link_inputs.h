/* What the objects and archives of a link say about their instrumentation. */
#ifndef PRF_TOOL_RUN_LINK_INPUTS_H
#define PRF_TOOL_RUN_LINK_INPUTS_H

#include "tool/common/support.h"

struct link_inputs {
    struct list folders, names; /* a name is a path, or -lNAME */
};

bool has_instrumented_input(const struct link_inputs *inputs);

/* The release of clang that made the instrumented inputs, or zero if they differ. `presumed` stands
 * for those that do not say. */
uint32_t release_of_inputs(const struct link_inputs *inputs, uint32_t presumed);

/* The first release of clang that the text names, or zero. `*bytes` moves past it. */
uint32_t take_clang_release(struct prf_span *bytes);

#endif
