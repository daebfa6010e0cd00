/* No file can be locked, so each process takes itself to be alone with its files. To answer
 * PRF_UNSUPPORTED would give every run after the first a sibling and a warning. */
#include "os/features.h"

enum prf_locking prf_os_lock(struct prf_file *file, uint64_t place, enum prf_lock_mode mode,
                             bool block)
{
    (void)file, (void)place, (void)mode, (void)block;
    return PRF_TAKEN;
}

enum prf_lock_mode prf_os_lock_holder(const struct prf_file *file, uint64_t place)
{
    (void)file, (void)place;
    return PRF_UNLOCKED;
}

/* A hold then has no lock to keep, but it still tells the process which files are its run's. */
bool prf_os_move_aside(struct prf_file *file)
{
    return file->aside = !file->borrowed;
}
