/* Choosing, among the LLVM releases on this machine, the one to read a profile with. */
#ifndef PRF_TOOL_REPORT_TOOLS_H
#define PRF_TOOL_REPORT_TOOLS_H

#include "format/format.h"

struct tools {
    char *profdata, *cov; /* `cov` may be NULL if it was not asked for */
    uint32_t major;
};

struct tool_needs {
    const struct prf_format *format; /* that the compiler writes */
    uint32_t clang;                  /* its release, or zero if that is not known */
    bool coverage;
};

/* Fails if there are none. LLVM_PROFDATA and LLVM_COV override the search. */
struct tools find_tools(struct tool_needs needs);
void free_tools(struct tools *tools);

#endif
