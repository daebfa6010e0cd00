/* Opens, closes, renames and replaces files, and keeps some open between calls. */
#include "file/file.h"

/* Closing any descriptor of a file drops the process's classic (F_SETLK) locks on it. So a kept
 * file with such locks is not opened again: its descriptor is used. */
static bool use_kept(const struct prf_call *call, struct prf_opened *opened)
{
    const struct prf_kept_file *const kept = prf_find_kept(call, opened->info.id);
    opened->stays_open = kept && kept->file.locks == PRF_CLASSIC_LOCKS;
    if (opened->stays_open)
        opened->file = kept->file;
    return opened->stays_open;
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
        return (struct prf_reply){PRF_OTHER_ERROR, ENAMETOOLONG};
    const struct prf_kept_file *classic = call->process->kept_files;
    while (classic && classic->file.locks != PRF_CLASSIC_LOCKS)
        classic = classic->next;
    if (classic && !prf_os_path_info(path->text, true, &opened->info).error &&
        use_kept(call, opened))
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
    return reply;
}

int prf_open_borrowed(const struct prf_call *call, int descriptor, struct prf_file_id id,
                      struct prf_opened *opened)
{
    *opened = (struct prf_opened){.file.descriptor = descriptor};
    const int error = prf_examine(opened);
    if (error || !prf_same_file(opened->info.id, id))
        return error ? error : EBADF;
    if (!use_kept(call, opened))
        prf_os_borrow(descriptor, &opened->file);
    return 0;
}

bool prf_has_live_slot(const struct prf_call *call, struct prf_opened *opened)
{
    /* F_GETLK does not report our own classic locks, so a kept file counts as locked. */
    return opened->info.size > prf_os_page_size() &&
           (prf_find_kept(call, opened->info.id) ||
            prf_os_is_locked(&opened->file, PRF_SLOT_LOCKS, true));
}

void prf_unlock(struct prf_opened *opened)
{
    if (opened->locked)
        prf_os_lock(&opened->file, PRF_WRITER_LOCK, PRF_UNLOCKED, false);
    opened->locked = false;
}

int prf_close(struct prf_opened *opened, int error)
{
    /* close keeps the lock while a mapping, or another thread's forked child, has the file. */
    if (opened->stays_open || opened->mapped || opened->file.borrowed || !prf_os_closing_unlocks())
        prf_unlock(opened);
    const int close_error = opened->stays_open ? 0 : prf_os_close(&opened->file);
    return error ? error : close_error;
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

enum prf_path_relation prf_path_relation(const struct prf_path *path,
                                         const struct prf_opened *opened)
{
    return leads_to(path, false, opened)  ? PRF_OWN_NAME
           : leads_to(path, true, opened) ? PRF_LINK_TO_IT
                                          : PRF_NAME_OF_ANOTHER;
}

int prf_set_aside(const struct prf_path *path, const struct prf_opened *opened,
                  struct prf_path *damaged)
{
    prf_path_derive(damaged, path, ".damaged-", opened->info.id.inode, false);
    return damaged->too_long ? ENAMETOOLONG : prf_os_rename(path->text, damaged->text);
}

struct prf_reply prf_write_atomically(const struct prf_call *call, const struct prf_path *path,
                                      struct prf_span contents, bool replace,
                                      struct prf_path *temporary)
{
    struct prf_opened opened;
    prf_path_derive(temporary, path, ".tmp-", prf_os_random(), false);
    if (prf_os_is_sandboxed() ||
        prf_open(call, temporary, PRF_OPEN_NEW, PRF_DEFAULT_DIRECTORY_MODE, &opened).error)
        return (struct prf_reply){PRF_FORBIDDEN, EPERM};
    const int error = prf_os_write(&opened.file, 0, contents.data, contents.size);
    struct prf_reply reply = {PRF_OTHER_ERROR, prf_close(&opened, error)};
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

static bool is_intact(const struct prf_kept_file *kept)
{
    struct prf_file_info info;
    return !prf_os_file_info(&kept->file, &info) && prf_same_file(info.id, kept->id);
}

struct prf_kept_file *prf_find_kept(const struct prf_call *call, struct prf_file_id id)
{
    for (struct prf_kept_file *kept = call->process->kept_files; kept; kept = kept->next) {
        if (!prf_same_file(kept->id, id))
            continue;
        /* A descriptor from before a fork has the parent's locks, or with classic ones none. */
        if (kept->process == call->process_id && is_intact(kept))
            return kept;
        /* Closing it later would drop the classic locks that we are about to take, and the number
         * of one that the program has closed may soon be ours again. */
        if (is_intact(kept) && kept->file.locks == PRF_CLASSIC_LOCKS)
            prf_os_close(&kept->file);
        if (!is_intact(kept))
            kept->file.descriptor = -1;
    }
    return NULL;
}

bool prf_mappings_keep_locks(struct prf_opened *opened)
{
    return opened->file.locks == PRF_OPEN_FILE_LOCKS &&
           prf_has_system_flag(opened, PRF_MAPPINGS_KEEP_LOCKS);
}

static struct prf_kept_file *new_kept_file(const struct prf_call *call, struct prf_opened *opened)
{
    /* A whole mapping outlasts this module, which other users of the kept file may do too. */
    struct prf_span memory = prf_allocate(PRF_OWN_MAPPING);
    /* Moving the descriptor closes the old one, which would drop a classic lock. */
    if (memory.data && opened->file.locks != PRF_CLASSIC_LOCKS)
        prf_os_move_high(&opened->file);
    if (!(opened->stays_open = memory.data && opened->file.is_high)) {
        prf_release(&memory);
        return NULL;
    }
    struct prf_kept_file *const kept = (void *)memory.data;
    *kept = (struct prf_kept_file){call->process->kept_files, opened->info.id, call->process_id, 0,
                                   opened->file};
    return call->process->kept_files = kept;
}

void prf_keep_open(const struct prf_call *call, struct prf_opened *opened,
                   struct prf_kept_file **kept)
{
    struct prf_kept_file *taken = prf_find_kept(call, opened->info.id);
    if (taken || (taken = new_kept_file(call, opened)))
        taken->users++;
    prf_release_kept(call, kept);
    *kept = taken;
}

void prf_release_kept(const struct prf_call *call, struct prf_kept_file **kept)
{
    struct prf_kept_file *const old = *kept, **link = &call->process->kept_files;
    *kept = NULL;
    if (!old || --old->users)
        return;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a kept file is always on the list.
    while (*link != old)
        link = &(*link)->next;
    *link = old->next;
    if (is_intact(old))
        prf_os_close(&old->file);
    prf_release(&(struct prf_span){(uint8_t *)old, PRF_OWN_MAPPING});
}
