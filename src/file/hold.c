#include "file/hold.h"

static bool is_intact(const struct prf_hold *hold)
{
    struct prf_file_info info;
    return hold->file.aside && !prf_os_file_info(&hold->file, &info) &&
           prf_same_file(info.id, hold->id);
}

struct prf_hold *prf_hold_on(const struct prf_call *call, struct prf_file_id id)
{
    for (size_t i = 0; i < call->commons->hold_count; i++) {
        struct prf_hold *const hold = &call->commons->holds[i];
        if (!hold->users || !prf_same_file(hold->id, id))
            continue;
        /* A descriptor from before a fork has the parent's locks, or with classic ones none. */
        if (hold->mapping.data || (hold->process == call->process_id && is_intact(hold)))
            return hold;
        /* Closing it later would drop the classic locks that we are about to take, and the number
         * of one that the program has closed may soon be ours again. */
        if (is_intact(hold) && hold->file.locks == PRF_CLASSIC_LOCKS)
            prf_os_close(&hold->file);
        if (!is_intact(hold))
            hold->file.descriptor = -1;
    }
    return NULL;
}

bool prf_mappings_keep_locks(struct prf_opened *opened)
{
    return opened->file.locks == PRF_OPEN_FILE_LOCKS &&
           prf_has_habit(opened, PRF_MAPPINGS_KEEP_LOCKS);
}

static struct prf_hold *make(const struct prf_call *call, struct prf_opened *opened)
{
    struct prf_commons *const commons = call->commons;
    size_t index = 0;
    while (index < commons->hold_count && commons->holds[index].users)
        index++;
    /* A shared lock takes a file that can be read. Any lock keeps it from being emptied. */
    const enum prf_locking locking =
        opened->file.write_only
            ? prf_os_lock(&opened->file, prf_lock_place(opened, PRF_PRESENCE_LOCK), PRF_EXCLUSIVE,
                          false)
            : prf_wait_for_lock(opened, PRF_PRESENCE_LOCK, PRF_SHARED);
    /* A pipe has no use for the lock, but its reader waits while a descriptor is open. */
    if (index == PRF_MAX_HOLDS || (locking != PRF_TAKEN && opened->info.regular))
        return NULL;
    struct prf_span mapping = {NULL, 1};
    const bool mapped =
        prf_mappings_keep_locks(opened)
            ? !prf_os_map(&opened->file, 0, &mapping)
            : opened->info.regular && prf_os_make_token(&opened->file, PRF_PRESENCE_LOCK, &mapping);
    if (!mapped && opened->file.locks != PRF_CLASSIC_LOCKS)
        prf_os_move_aside(&opened->file);
    if (!mapped && !(opened->held = opened->file.aside))
        return NULL;
    commons->hold_count = prf_max(commons->hold_count, index + 1);
    commons->holds[index] =
        (struct prf_hold){opened->info.id, call->process_id, 0, opened->file, mapping};
    return &commons->holds[index];
}

void prf_hold_take(const struct prf_call *call, struct prf_opened *opened, struct prf_hold **hold)
{
    struct prf_hold *taken = prf_hold_on(call, opened->info.id);
    if (taken || (taken = make(call, opened)))
        taken->users++;
    prf_hold_release(hold);
    *hold = taken;
}

void prf_hold_take_open(const struct prf_call *call, struct prf_opened *opened,
                        struct prf_hold **hold)
{
    prf_hold_take(call, opened, hold);
    if (!*hold || (*hold)->file.aside)
        return;
    if ((opened->held = prf_os_move_aside(&opened->file)))
        (*hold)->file = opened->file;
    else
        prf_hold_release(hold);
}

void prf_hold_release(struct prf_hold **hold)
{
    struct prf_hold *const old = *hold;
    *hold = NULL;
    if (!old || --old->users)
        return;
    prf_release(&old->mapping);
    if (is_intact(old))
        prf_os_close(&old->file);
}
