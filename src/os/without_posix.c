/* Windows and WASI have no signals to block, so only errno is saved. */
#include "os/features.h"

void prf_os_block_signals(struct prf_signal_mask *mask)
{
    mask->error = errno;
}

void prf_os_restore_signals(const struct prf_signal_mask *mask)
{
    errno = mask->error;
}
