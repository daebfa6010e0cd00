/* What `run` tells a binary about itself. It is filled in after the link, so that the build id is
 * the same wherever the profiles go. */
#ifndef PRF_TOOL_RUN_LINKED_DEFAULTS_H
#define PRF_TOOL_RUN_LINKED_DEFAULTS_H

#include <stdint.h>

#define PRF_DEFAULTS_MARK "libprofile: yet to be filled in"

/* Files of different hosts and builds have different names, so that folders can be put together. */
#define PRF_RUN_FILE_NAME "%h-%B-%m.profraw"

struct prf_link_defaults {
    char mark[sizeof PRF_DEFAULTS_MARK];
    uint32_t llvm_major; /* zero if it is not known */
    char folder[3072];   /* empty if there is none */
};

#endif
