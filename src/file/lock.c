#include "file/lock.h"

bool prf_has_habit(struct prf_opened *opened, unsigned habit)
{
    if (!opened->knows_habits)
        opened->habits = prf_os_habits(&opened->file);
    opened->knows_habits = true;
    return (opened->habits & habit) != 0;
}

uint64_t prf_lock_place(struct prf_opened *opened, uint64_t place)
{
    const bool far = place != PRF_WRITER_LOCK && prf_has_habit(opened, PRF_LOCKS_BAR_WRITES);
    return place + ((uint64_t)far << 62);
}

bool prf_nap(struct prf_wait *wait, const struct prf_file *file)
{
    enum { FIRST_NAP = 20, LONGEST_NAP = 5000, SECOND = 1000000 };
    struct prf_file_info info;
    if (!prf_os_file_info(file, &info) && info.modified != wait->modified) {
        wait->modified = info.modified;
        wait->idle = 0;
    }
    wait->nap = (uint32_t)prf_min(FIRST_NAP + wait->nap + wait->nap / 4, LONGEST_NAP);
    wait->idle += wait->nap;
    wait->total += wait->nap;
    return wait->idle < SECOND && wait->total < 10 * SECOND && prf_os_sleep(wait->nap);
}

enum prf_locking prf_wait_for_lock(struct prf_opened *opened, uint64_t place,
                                   enum prf_lock_mode mode)
{
    /* A program that may not sleep waits as stock does. */
    const bool block = prf_os_is_confined();
    place = prf_lock_place(opened, place);
    enum prf_locking locking;
    for (struct prf_wait wait = {0};
         (locking = prf_os_lock(&opened->file, place, mode, block)) == PRF_BUSY;)
        if (!prf_nap(&wait, &opened->file))
            return PRF_STUCK;
    return locking;
}
