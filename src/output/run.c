#include "output/run.h"

#include "file/view.h"
#include "guest/message.h"
#include "store/scan.h"

/* As stored. Earlier releases read only a mark of this size, so the serial number lies beside it,
 * with enough of the time to show whether one of them has replaced the mark since. Both fit in an
 * inode of ext4, with no byte to spare. */
static const char mark_name[] = "user.libprofile.run", serial_name[] = "user.libprofile.by";

struct mark {
    uint64_t process, time;
};

struct serial {
    uint32_t number, time;
};

static bool set_mark(const struct prf_call *call, const struct prf_opened *opened)
{
    const struct prf_stamp stamp = prf_os_stamp();
    const struct mark mark = {call->process_id, stamp.time};
    const struct serial serial = {stamp.serial, (uint32_t)stamp.time};
    if (!mark.time || !prf_os_set_attribute(&opened->file, mark_name, &mark, sizeof mark))
        return false;
    if (serial.number)
        prf_os_set_attribute(&opened->file, serial_name, &serial, sizeof serial);
    return true;
}

static bool starter_lives(const struct prf_opened *opened)
{
    struct mark mark;
    struct serial serial;
    if (opened->created || !prf_os_get_attribute(&opened->file, mark_name, &mark, sizeof mark))
        return false;
    const bool paired = prf_os_get_attribute(&opened->file, serial_name, &serial, sizeof serial) &&
                        serial.time == (uint32_t)mark.time;
    return prf_os_lives((uint32_t)mark.process,
                        (struct prf_stamp){mark.time, paired ? serial.number : 0});
}

void prf_run_unmark(const struct prf_call *call, struct prf_run *run,
                    const struct prf_opened *opened)
{
    if (run->marked && run->starter == call->process_id) {
        prf_os_set_attribute(&opened->file, mark_name, NULL, 0);
        prf_os_set_attribute(&opened->file, serial_name, NULL, 0);
    }
    run->marked = false;
}

struct prf_reply prf_run_open(const struct prf_call *call, struct prf_path *path,
                              unsigned directory_mode, struct prf_opened *opened)
{
    const struct prf_reply reply = prf_open(call, path, PRF_OPEN_EITHER, directory_mode, opened);
    return reply.answer == PRF_FORBIDDEN &&
                   !prf_open(call, path, PRF_OPEN_TO_WRITE, 0, opened).error
               ? (struct prf_reply){0}
               : reply;
}

/* PRF_TAKEN if we are alone with the file, and PRF_BUSY if a run is going on. Only its members have
 * the lock shared. Whoever has it exclusively is still making up its mind, as we are. */
static enum prf_locking look_for_company(struct prf_opened *opened)
{
    const uint64_t place = prf_lock_place(opened, PRF_PRESENCE_LOCK);
    for (struct prf_wait wait = {0};;) {
        const enum prf_locking locking = prf_os_lock(&opened->file, place, PRF_EXCLUSIVE, false);
        if (locking != PRF_BUSY || opened->file.write_only ||
            (prf_os_lock_holder(&opened->file, place) == PRF_SHARED &&
             prf_os_lock(&opened->file, place, PRF_SHARED, false) == PRF_TAKEN))
            return locking;
        if (!prf_nap(&wait, &opened->file))
            return PRF_STUCK;
    }
}

/* Where a hold can be lost, a process may still have a slot mapped, and cutting the file would
 * bring it SIGBUS. If the file is removed instead, it writes its counts again. */
static bool remove_if_live(const struct prf_path *path, struct prf_opened *opened)
{
    if (prf_mappings_keep_locks(opened) || prf_has_habit(opened, PRF_MAPPINGS_BAR_CUTS) ||
        opened->file.write_only || opened->info.names > 1)
        return false;
    struct prf_view view;
    const bool live =
        prf_view_open(&view, opened, true) || prf_may_have_slot(view.bytes, prf_os_page_size());
    prf_view_close(&view);
    return live && prf_naming(path, opened) == PRF_OWN_NAME && !prf_os_remove(path->text);
}

/* False if that took the file away. */
static bool empty(const struct prf_call *call, const struct prf_path *path,
                  struct prf_opened *opened)
{
    for (uint64_t number = 1; number <= PRF_CONSECUTIVE_SIBLINGS; number++) {
        prf_path_derive(call->spare, path, PRF_SIBLING_TAG, number, true);
        if (call->spare->too_long || prf_os_remove(call->spare->text))
            break;
    }
    /* A process whose own file was removed may be writing this one, with no hold. */
    if (!opened->info.size || prf_lock_for_writing(opened) == PRF_STUCK)
        return true;
    if (remove_if_live(path, opened))
        return false;
    prf_os_resize(&opened->file, 0);
    /* ext4 starts writing a file to disk when it is first closed after being emptied. This close
     * gets that over with while there is nothing to write. */
    struct prf_file again;
    if (opened->file.locks != PRF_CLASSIC_LOCKS &&
        !prf_os_open(path->text, PRF_OPEN_TO_WRITE, &again).error)
        prf_os_close(&again);
    prf_unlock(opened);
    return true;
}

enum joining { JOINED, KEPT, REPLACED };

static enum joining join_file(const struct prf_call *call, struct prf_run *run,
                              const struct prf_path *path, struct prf_opened *opened,
                              struct prf_run_terms terms)
{
    const enum prf_locking company =
        terms.resumes || prf_hold_on(call, opened->info.id) ? PRF_BUSY : look_for_company(opened);
    if (company != PRF_BUSY && prf_os_file_info(&opened->file, &opened->info))
        return JOINED;
    if (prf_was_removed(path, opened))
        return REPLACED;
    if (terms.resumes && !starter_lives(opened)) {
        run->starter = call->process_id;
        run->marked = set_mark(call, opened);
    } else if (company != PRF_BUSY && !starter_lives(opened)) {
        if (terms.keeps && (opened->info.size || company == PRF_STUCK))
            return KEPT;
        run->starter = call->process_id;
        run->marked = company != PRF_STUCK && set_mark(call, opened);
        /* Stock sets this variable for its children. */
        const bool replaces = !opened->created && !terms.keeps && company != PRF_STUCK &&
                              !prf_os_variable("__LLVM_PROFILE_RT_INIT_ONCE");
        if (replaces && company == PRF_UNSUPPORTED && !run->marked && opened->info.size)
            prf_say(PRF_WARNING,
                    "Cannot tell if \"%s\" is an earlier run's, as its file system has no locks; "
                    "adding to it",
                    prf_path_shown(path));
        else if (replaces && !empty(call, path, opened))
            return REPLACED;
    }
    run->created = opened->created;
    if (company != PRF_STUCK)
        prf_hold_take(call, opened, &run->hold);
    return JOINED;
}

bool prf_run_join(const struct prf_call *call, struct prf_run *run, struct prf_path *path,
                  struct prf_run_terms terms)
{
    enum { MAX_REPLACEMENTS = 16 };
    enum joining joining = REPLACED;
    for (size_t i = 0; joining == REPLACED && i < MAX_REPLACEMENTS; i++) {
        struct prf_opened opened;
        if (prf_run_open(call, path, terms.directory_mode, &opened).error)
            break;
        joining = join_file(call, run, path, &opened, terms);
        /* A child that another thread forks just now would keep the lock from going. */
        if (joining == KEPT)
            prf_os_lock(&opened.file, prf_lock_place(&opened, PRF_PRESENCE_LOCK), PRF_UNLOCKED,
                        false);
        prf_close(&opened);
    }
    return joining != KEPT;
}

bool prf_run_join_held(const struct prf_call *call, struct prf_run *run, struct prf_file_id file)
{
    struct prf_hold *const hold = run->hold ? NULL : prf_hold_on(call, file);
    if (hold)
        (run->hold = hold)->users++;
    return hold != NULL;
}

void prf_run_stay(const struct prf_call *call, struct prf_run *run, struct prf_opened *opened)
{
    if (opened->created) {
        run->starter = call->process_id;
        run->marked = set_mark(call, opened);
    }
    if (opened->locked)
        prf_hold_take(call, opened, &run->hold);
}

void prf_run_abandon(const struct prf_call *call, struct prf_run *run, struct prf_path *path)
{
    struct prf_opened opened;
    prf_hold_release(&run->hold);
    if (prf_os_path_info(path->text, true, &opened.info).error || opened.info.size ||
        prf_open(call, path, PRF_OPEN_EXISTING, 0, &opened).error)
        return;
    const uint64_t place = prf_lock_place(&opened, PRF_PRESENCE_LOCK);
    if (!prf_hold_on(call, opened.info.id) &&
        prf_os_lock(&opened.file, place, PRF_EXCLUSIVE, false) != PRF_BUSY &&
        !prf_os_file_info(&opened.file, &opened.info) && !opened.info.size)
        prf_os_remove(path->text);
    prf_close(&opened);
}
