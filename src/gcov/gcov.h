/* The --coverage runtime. Each object registers two functions: one that reports its counters to
 * us, file by file, and one that zeroes them. An ABI, like core/descriptor.h. */
#ifndef PRF_GCOV_GCOV_H
#define PRF_GCOV_GCOV_H

#include "core/descriptor.h"
#include "os/getenv.h"

struct prf_gcov_client {
    void **anchor;
    struct prf_gcov *state;
};

typedef void prf_gcov_callback(void);

/* Either function may be NULL. */
PRF_ENTRY void prf_gcov_register(struct prf_gcov_client *client, prf_gcov_callback *report,
                                 prf_gcov_callback *reset);
PRF_ENTRY void prf_gcov_forget_resets(struct prf_gcov_client *client);
/* Writes the module's files for the last time. */
PRF_ENTRY void prf_gcov_finish(struct prf_gcov_client *client);

/* A write takes the counts away, so that none is written twice. */
PRF_ENTRY void prf_gcov_write(const struct prf_gcov_client *client);
PRF_ENTRY void prf_gcov_reset(const struct prf_gcov_client *client);

/* These reach every module of ours. */
PRF_ENTRY void prf_gcov_write_all(void);
PRF_ENTRY void prf_gcov_reset_all(void);
PRF_ENTRY int prf_gcov_fork(void);

/* For the reporting functions. */
PRF_ENTRY void prf_gcov_start_file_by(const struct prf_gcov_client *client, const char *name,
                                      uint32_t version, uint32_t stamp, prf_getenv *ask);
PRF_ENTRY void prf_gcov_function(const struct prf_gcov_client *client, uint32_t id,
                                 uint32_t line_checksum, uint32_t graph_checksum);
PRF_ENTRY void prf_gcov_arcs(const struct prf_gcov_client *client, uint32_t count,
                             uint64_t *counters);
PRF_ENTRY void prf_gcov_summary(const struct prf_gcov_client *client);
PRF_ENTRY void prf_gcov_end_file(const struct prf_gcov_client *client);

/* Inline, so that the module itself names getenv: --wrap does not reach the shared runtime. */
static inline void prf_gcov_start_file(const struct prf_gcov_client *client, const char *name,
                                       uint32_t version, uint32_t stamp)
{
    prf_gcov_start_file_by(client, name, version, stamp, PRF_GETENV);
}

#endif
