/* No file can be locked, so each process takes itself to be alone with its files. To answer
 * PRF_UNSUPPORTED would give every run after the first a sibling and a warning. */
#include "os/features.h"

enum prf_locking prf_os_lock(struct prf_file *file, uint64_t place, enum prf_lock_mode mode,
                             bool block)
{
    (void)file, (void)place, (void)mode, (void)block;
    return PRF_TAKEN;
}

bool prf_os_is_locked(const struct prf_file *file, uint64_t place)
{
    (void)file, (void)place;
    return false;
}

bool prf_os_is_locked_from(const struct prf_file *file, uint64_t first)
{
    (void)file, (void)first;
    return false;
}

/* With no lock to keep, no file stays open. */
bool prf_os_move_aside(struct prf_file *file)
{
    (void)file;
    return false;
}
