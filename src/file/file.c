#include "file/file.h"

/* Closing a second descriptor would drop classic locks, so a file that is held by them is used
 * through the hold. */
static bool use_hold(const struct prf_call *call, struct prf_opened *opened)
{
    const struct prf_hold *const hold = prf_hold_on(call, opened->info.id);
    opened->held = hold && hold->file.locks == PRF_CLASSIC_LOCKS;
    if (opened->held)
        opened->file = hold->file;
    return opened->held;
}

static bool has_classic_holds(const struct prf_process *process)
{
    const struct prf_hold *hold = process->holds;
    while (hold && hold->file.locks != PRF_CLASSIC_LOCKS)
        hold = hold->next;
    return hold != NULL;
}

static struct prf_reply create(struct prf_path *path, unsigned directory_mode,
                               struct prf_opened *opened)
{
    struct prf_reply reply = prf_os_open(path->text, PRF_OPEN_NEW, &opened->file);
    if (reply.answer == PRF_ABSENT && !(reply.error = prf_make_parents(path->text, directory_mode)))
        reply = prf_os_open(path->text, PRF_OPEN_NEW, &opened->file);
    opened->created = !reply.error;
    return reply;
}

struct prf_reply prf_open(const struct prf_call *call, struct prf_path *path,
                          enum prf_open_mode mode, unsigned directory_mode,
                          struct prf_opened *opened)
{
    *opened = (struct prf_opened){0};
    if (path->too_long)
        return (struct prf_reply){PRF_TROUBLE, ENAMETOOLONG};
    if (has_classic_holds(call->process) &&
        !prf_os_path_info(path->text, true, &opened->info).error && use_hold(call, opened))
        return (struct prf_reply){0};
    const bool either = mode == PRF_OPEN_EITHER;
    struct prf_reply reply =
        mode == PRF_OPEN_NEW
            ? create(path, directory_mode, opened)
            : prf_os_open(path->text, either ? PRF_OPEN_EXISTING : mode, &opened->file);
    if (either && reply.answer == PRF_ABSENT)
        reply = create(path, directory_mode, opened);
    /* Another process was quicker, or the name is a link to a file that is yet to be made. */
    if (either && reply.answer == PRF_PRESENT)
        reply = prf_os_open(path->text, PRF_OPEN_EITHER, &opened->file);
    if (!reply.error && (reply.error = prf_os_file_info(&opened->file, &opened->info))) {
        prf_os_close(&opened->file);
        if (opened->created)
            prf_os_remove(path->text);
        reply.answer = PRF_TROUBLE;
    }
    return reply;
}

int prf_open_borrowed(const struct prf_call *call, int descriptor, struct prf_file_id id,
                      struct prf_opened *opened)
{
    *opened = (struct prf_opened){.file.descriptor = descriptor};
    const int error = prf_os_file_info(&opened->file, &opened->info);
    if (error || !prf_same_file(opened->info.id, id))
        return error ? error : EBADF;
    if (!use_hold(call, opened))
        prf_os_borrow(descriptor, &opened->file);
    return 0;
}

enum prf_locking prf_lock_for_writing(struct prf_opened *opened)
{
    const enum prf_locking locking = prf_wait_for_lock(opened, PRF_EXCLUSIVE);
    opened->locked = locking == PRF_TAKEN;
    return locking;
}

bool prf_has_live_slot(const struct prf_call *call, struct prf_opened *opened)
{
    /* A process is not told of its own classic locks. */
    return opened->info.size > prf_os_page_size() &&
           (prf_hold_on(call, opened->info.id) ||
            prf_os_is_locked_from(&opened->file, PRF_SLOT_LOCKS));
}

void prf_unlock(struct prf_opened *opened)
{
    if (opened->locked)
        prf_os_lock(&opened->file, PRF_WRITER_LOCK, PRF_UNLOCKED, false);
    opened->locked = false;
}

int prf_close(struct prf_opened *opened)
{
    /* Closing is not enough: a mapping or a forked child may keep the file open. */
    prf_unlock(opened);
    return opened->held ? 0 : prf_os_close(&opened->file);
}

static bool leads_to(const struct prf_path *path, bool follow, const struct prf_opened *opened)
{
    struct prf_file_info info;
    return !prf_os_path_info(path->text, follow, &info).error &&
           prf_same_file(info.id, opened->info.id);
}

bool prf_was_removed(const struct prf_path *path, const struct prf_opened *opened)
{
    return !opened->info.names && !leads_to(path, true, opened);
}

enum prf_naming prf_naming(const struct prf_path *path, const struct prf_opened *opened)
{
    return leads_to(path, false, opened)  ? PRF_OWN_NAME
           : leads_to(path, true, opened) ? PRF_LINK_TO_IT
                                          : PRF_NAME_OF_ANOTHER;
}

int prf_set_aside(const struct prf_path *path, const struct prf_opened *opened,
                  struct prf_path *aside)
{
    prf_path_derive(aside, path, ".damaged-", opened->info.id.inode, false);
    return aside->too_long ? ENAMETOOLONG : prf_os_rename(path->text, aside->text);
}

struct prf_reply prf_publish(const struct prf_call *call, const struct prf_path *path,
                             struct prf_span contents, bool replace, struct prf_path *temporary)
{
    struct prf_opened opened;
    prf_path_derive(temporary, path, ".tmp-", prf_os_noise(), false);
    if (prf_os_is_confined() ||
        prf_open(call, temporary, PRF_OPEN_NEW, PRF_DEFAULT_DIRECTORY_MODE, &opened).error)
        return (struct prf_reply){PRF_FORBIDDEN, EPERM};
    const int error = prf_os_write(&opened.file, 0, contents.data, contents.size);
    const int close_error = prf_close(&opened);
    struct prf_reply reply = {PRF_TROUBLE, error ? error : close_error};
    if (!reply.error) {
        reply = replace ? (struct prf_reply){.error = prf_os_rename(temporary->text, path->text)}
                        : prf_os_link(temporary->text, path->text);
        if (reply.error && reply.answer != PRF_PRESENT)
            reply.answer = PRF_FORBIDDEN;
    }
    if (!replace || reply.error)
        prf_os_remove(temporary->text);
    return reply;
}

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
