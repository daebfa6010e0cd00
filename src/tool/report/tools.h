/* Choosing, among the LLVM releases on this machine, the one to index a profile with. */
#ifndef PRF_TOOL_REPORT_TOOLS_H
#define PRF_TOOL_REPORT_TOOLS_H

#include "format/format.h"

struct tool {
    char *path; /* a new string, or NULL if there is none */
    uint32_t major;
};

struct tool_needs {
    const struct prf_format *format; /* that the compiler writes */
    uint32_t clang;                  /* its release, or zero if that is not known */
    bool coverage;
};

/* LLVM_PROFDATA overrides the search. Fails if that names something else. */
struct tool find_profdata(struct tool_needs needs);

#endif
