#include "file/hold.h"

static bool is_intact(const struct prf_hold *hold)
{
    struct prf_file_info info;
    return !prf_os_file_info(&hold->file, &info) && prf_same_file(info.id, hold->id);
}

struct prf_hold *prf_hold_on(const struct prf_call *call, struct prf_file_id id)
{
    for (struct prf_hold *hold = call->process->holds; hold; hold = hold->next) {
        if (!prf_same_file(hold->id, id))
            continue;
        /* A descriptor from before a fork has the parent's locks, or with classic ones none. */
        if (hold->process == call->process_id && is_intact(hold))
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
    /* A mapping of its own outlasts this module, as other modules may share the hold. */
    struct prf_span memory = prf_allocate(PRF_OWN_MAPPING);
    /* Moving a file that has a classic lock would drop the lock. */
    if (memory.data && opened->file.locks != PRF_CLASSIC_LOCKS)
        prf_os_move_aside(&opened->file);
    if (!(opened->held = memory.data && opened->file.aside)) {
        prf_release(&memory);
        return NULL;
    }
    struct prf_hold *const hold = (void *)memory.data;
    *hold =
        (struct prf_hold){call->process->holds, opened->info.id, call->process_id, 0, opened->file};
    return call->process->holds = hold;
}

void prf_hold_take(const struct prf_call *call, struct prf_opened *opened, struct prf_hold **hold)
{
    struct prf_hold *taken = prf_hold_on(call, opened->info.id);
    if (taken || (taken = make(call, opened)))
        taken->users++;
    prf_hold_release(call, hold);
    *hold = taken;
}

void prf_hold_release(const struct prf_call *call, struct prf_hold **hold)
{
    struct prf_hold *const old = *hold, **link = &call->process->holds;
    *hold = NULL;
    if (!old || --old->users)
        return;
    while (*link != old)
        link = &(*link)->next;
    *link = old->next;
    if (is_intact(old))
        prf_os_close(&old->file);
    prf_release(&(struct prf_span){(uint8_t *)old, PRF_OWN_MAPPING});
}
