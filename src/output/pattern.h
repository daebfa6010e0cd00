/* File name patterns such as "%t/run-%p-%4m.profraw". One walk both checks and expands. */
#ifndef PRF_OUTPUT_PATTERN_H
#define PRF_OUTPUT_PATTERN_H

#include "guest/text.h"

struct prf_pattern_inputs {
    uint32_t process;
    uint64_t signature;
    bool first_of_pool; /* ignore the N of %Nm */
    const char *host;
    const char *temporary_directory; /* empty if unknown */
    struct prf_span build_id;
};

enum prf_pattern_fault {
    PRF_PATTERN_FINE,
    PRF_PATTERN_TWO_POOLS,
    PRF_PATTERN_TWO_LIVES,
    PRF_PATTERN_NO_TMPDIR,
    PRF_PATTERN_NO_BUILD_ID,
    PRF_PATTERN_TOO_LONG,
    PRF_PATTERN_NO_MEMORY
};

struct prf_pattern_traits {
    bool pool, live, has_host, has_capital_c; /* %m, %c, %h, %C */
    bool by_process;                          /* %p, or %Nm */
    enum prf_pattern_fault fault;
};

/* Adds the expansion to `name`. Specifiers that we do not know stay as they are. */
struct prf_pattern_traits prf_pattern_expand(const char *pattern,
                                             const struct prf_pattern_inputs *inputs,
                                             struct prf_text *name);

#endif
