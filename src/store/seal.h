/* Comparing a large pool's records with the module's would cost every process more than all else.
 * So a writer that has compared them leaves a seal on the file, which spares later runs of the
 * same build. Any change to the file breaks the seal, as it holds the time of the last change. */
#ifndef PRF_STORE_SEAL_H
#define PRF_STORE_SEAL_H

#include "core/module.h"
#include "file/lock.h"

/* As stored, and small enough for an ext4 inode. Another layout needs another name. */
struct prf_seal {
    uint64_t modified, size; /* of the file */
    uint64_t profile_at;     /* the profile that has the module's records and names */
    uint32_t uses;
    uint8_t build_id[20];
};

/* Whether the module is large enough to gain from a seal, and has a build id to be known by. */
bool prf_is_worth_sealing(const struct prf_module *module);

/* True if the locked file has a seal that holds for the module. Otherwise `seal` is a new one. */
bool prf_seal_read(struct prf_seal *seal, const struct prf_module *module,
                   const struct prf_opened *opened);

/* Seals the file as it is now. A failure only costs the next run a comparison. */
void prf_seal_write(struct prf_seal *seal, size_t profile_at, const struct prf_file *file);

#endif
