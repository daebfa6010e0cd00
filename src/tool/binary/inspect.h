/* What an executable or shared object would do about profiles, told from its file. */
#ifndef PRF_TOOL_COMMON_INSPECT_H
#define PRF_TOOL_COMMON_INSPECT_H

#include "format/records.h"
#include "tool/common/elf_file.h"

enum runtime { NO_RUNTIME, STOCK_RUNTIME, OUR_RUNTIME };

enum instrumentation {
    NOT_INSTRUMENTED,
    COUNTERS,    /* PGO, or coverage without its mapping */
    COVERAGE,    /* counters, and their mapping to the source */
    GCOV,        /* --coverage */
    NO_SECTIONS, /* a runtime is all that shows */
};

enum live_mode { LIVE, NOT_LIVE, LIVE_IF_RELOCATED };

struct inspection {
    /* NULL for ELF. Of any other format only `linked` and `instrumentation` are known. */
    const char *other_format;
    bool linked; /* an executable or a shared library */
    enum runtime runtime;
    enum instrumentation instrumentation;
    /* The rest is for COUNTERS and COVERAGE. */
    prf_version_set versions; /* several if the file does not tell; none if its objects differ */
    uint32_t clang;           /* the newest release of one of those versions, or zero */
    enum live_mode live;      /* with our runtime */
};

/* These return NULL, or words to follow the file's name. */
const char *inspect(struct prf_span bytes, struct inspection *found);
const char *inspect_file(const char *path, struct inspection *found);

/* Whether it is a program or an object with which a build system tried the compiler. */
bool is_trial(const char *path);

static inline bool has_counters(const struct inspection *inspection)
{
    return inspection->instrumentation == COUNTERS || inspection->instrumentation == COVERAGE;
}

/* Whether a file that is found in a folder is a linked binary that is instrumented, or too damaged
 * to tell. */
bool may_be_instrumented(const char *path);

#endif
