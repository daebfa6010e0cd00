/* Takes file locks, with a limit on the wait. */
#include "file/file.h"

bool prf_has_system_flag(struct prf_opened *opened, unsigned flag)
{
    if (!opened->knows_system_flags)
        opened->system_flags = prf_os_file_system_flags(&opened->file);
    opened->knows_system_flags = true;
    return (opened->system_flags & flag) != 0;
}

uint64_t prf_slot_lock_place(struct prf_opened *opened, size_t at)
{
    return PRF_SLOT_LOCKS + at +
           ((uint64_t)prf_has_system_flag(opened, PRF_LOCKS_BAR_WRITES) << 62);
}

bool prf_back_off(struct prf_wait *wait, const struct prf_opened *opened)
{
    enum { FIRST_DELAY = 20, LONGEST_DELAY = 40000, BRIEF = 100000, SECOND = 1000000 };
    struct prf_file_info info;
    if (!prf_os_file_info(&opened->file, &info) && info.modified != wait->modified) {
        wait->modified = info.modified;
        wait->idle = 0;
    }
    const bool lasts = wait->total > BRIEF, admits = lasts && opened->patience;
    if (wait->idle >= prf_max(opened->patience, 1) * SECOND ||
        wait->total >= PRF_LONGEST_WAIT * SECOND || (lasts && !admits && prf_os_is_told_to_end()))
        return false;

    wait->delay = (uint32_t)prf_min(FIRST_DELAY + wait->delay + wait->delay / 4, LONGEST_DELAY);
    if (admits)
        prf_os_admit_signals(true);
    const uint32_t slept = prf_os_sleep(wait->delay);
    if (admits)
        prf_os_admit_signals(false);
    wait->idle += slept;
    wait->total += slept;
    return slept != 0;
}

enum prf_locking prf_lock(struct prf_opened *opened, enum prf_lock_mode mode)
{
    /* A seccomp filter may kill for a sleep, so under one we block in fcntl as stock does. */
    const bool block = prf_os_is_sandboxed();
    for (struct prf_wait wait = {0};;) {
        const enum prf_locking locking = prf_os_lock(&opened->file, PRF_WRITER_LOCK, mode, block);
        opened->locked = locking == PRF_TAKEN;
        if (locking != PRF_BUSY)
            return locking;
        if (!prf_back_off(&wait, opened))
            return PRF_STUCK;
    }
}
