/* The --coverage runtime. Each object registers two functions: one that reports its counters to us,
 * file by file, and one that zeroes them. A change here needs a new PRF_ABI. */
#ifndef PRF_GCOV_H
#define PRF_GCOV_H

#include "support/abi.h"
#include "support/support.h"

struct prf_gcov_info {
    void **anchor;
    prf_getenv *read_variable; /* may be NULL */
    struct prf_gcov *state;
};

typedef void prf_gcov_callback(void);

/* Either function may be NULL. */
void prf_gcov_register(struct prf_gcov_info *info, prf_gcov_callback *report,
                       prf_gcov_callback *reset) PRF_ENTRY(prf_gcov_register);
void prf_gcov_forget_resets(struct prf_gcov_info *info) PRF_ENTRY(prf_gcov_forget_resets);
/* Writes the module's files for the last time. */
void prf_gcov_finish(struct prf_gcov_info *info) PRF_ENTRY(prf_gcov_finish);

/* A write takes the counts away, so that none is written twice. With NULL, these reach every module
 * that is linked with this release. */
void prf_gcov_write(const struct prf_gcov_info *info) PRF_ENTRY(prf_gcov_write);
void prf_gcov_reset(const struct prf_gcov_info *info) PRF_ENTRY(prf_gcov_reset);

/* Each module passes its own `fork`, or NULL, because --wrap does not reach the shared library. */
int prf_gcov_fork(const struct prf_gcov_info *info, int (*fork)(void)) PRF_ENTRY(prf_gcov_fork);

/* For the reporting functions. */
void prf_gcov_start_file(const struct prf_gcov_info *info, const char *name, uint32_t version,
                         uint32_t stamp) PRF_ENTRY(prf_gcov_start_file);
void prf_gcov_function(const struct prf_gcov_info *info, uint32_t id, uint32_t line_checksum,
                       uint32_t graph_checksum) PRF_ENTRY(prf_gcov_function);
void prf_gcov_arcs(const struct prf_gcov_info *info, uint32_t count, uint64_t *counters)
    PRF_ENTRY(prf_gcov_arcs);
void prf_gcov_summary(const struct prf_gcov_info *info) PRF_ENTRY(prf_gcov_summary);
void prf_gcov_end_file(const struct prf_gcov_info *info) PRF_ENTRY(prf_gcov_end_file);

#endif
