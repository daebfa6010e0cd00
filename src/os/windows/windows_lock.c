/* File locks on Windows. A lock makes every other handle's reads and writes of its bytes fail, so
 * ours lie far past any data. Stock's lock on the whole file still conflicts with them. */
#include "os/windows/windows.h"

#define FIRST_PLACE (UINT64_C(1) << 62)

static enum prf_locking lock_range(const struct prf_file *file, uint64_t place, uint64_t size,
                                   enum prf_lock_mode mode, bool block)
{
    enum { FAIL_IMMEDIATELY = 1, EXCLUSIVE = 2 };
    const uint32_t flags = (block ? 0 : FAIL_IMMEDIATELY) | (mode == PRF_EXCLUSIVE ? EXCLUSIVE : 0);
    struct overlapped at = {.offset = FIRST_PLACE + place};
    if (LockFileEx(prf_handle(file), flags, 0, (uint32_t)size, (uint32_t)(size >> 32), &at))
        return PRF_TAKEN;
    return errno == ERROR_LOCK_VIOLATION ? PRF_BUSY : PRF_UNSUPPORTED;
}

static void unlock_range(const struct prf_file *file, uint64_t place, uint64_t size)
{
    struct overlapped at = {.offset = FIRST_PLACE + place};
    UnlockFileEx(prf_handle(file), 0, (uint32_t)size, (uint32_t)(size >> 32), &at);
}

enum prf_locking prf_os_lock(struct prf_file *file, uint64_t place, enum prf_lock_mode mode,
                             bool block)
{
    if (mode == PRF_UNLOCKED) {
        unlock_range(file, place, 1);
        return PRF_TAKEN;
    }
    const enum prf_locking locking = lock_range(file, place, 1, mode, block);
    if (locking != PRF_UNSUPPORTED)
        file->locks = PRF_OPEN_FILE_LOCKS;
    return locking;
}

/* Windows cannot be asked about a lock, so this tries to take it. */
bool prf_os_is_locked(const struct prf_file *file, uint64_t place, bool onward)
{
    const uint64_t size = onward ? FIRST_PLACE / 2 : 1;
    const enum prf_locking locking = lock_range(file, place, size, PRF_EXCLUSIVE, false);
    if (locking == PRF_TAKEN)
        unlock_range(file, place, size);
    return locking == PRF_BUSY;
}

/* A handle has no number that a program could want. */
bool prf_os_move_high(struct prf_file *file)
{
    return file->is_high = !file->borrowed;
}

/* CloseHandle releases locks only some time later. */
bool prf_os_closing_unlocks(void)
{
    return false;
}
