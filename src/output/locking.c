#include "output/locking.h"

#include "output/message.h"

#include <string.h>

#define SECOND UINT64_C(1000000000)

/* A holder counts as stuck when the file has not changed for the first of these times. */
#define STUCK_AFTER SECOND
#define GIVE_UP_AFTER (10 * SECOND)

enum { FIRST_NAP_US = 20, LONGEST_NAP_US = 5000 };

int prf_make_parents(char *path, unsigned mode)
{
    int error = 0;
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        const int result = prf_os_make_directory(path, mode);
        *slash = '/';
        if (result == 0 || result == EEXIST)
            error = 0;
        else if (!error)
            error = result;
    }
    return error;
}

int prf_open_or_create(struct prf_path *path, unsigned directory_mode, struct prf_opened *opened)
{
    *opened = (struct prf_opened){0};
    if (path->too_long)
        return ENAMETOOLONG;
    int error = prf_os_open(path->text, PRF_OPEN_EXISTING, &opened->file);
    if (error != ENOENT)
        return error;
    error = prf_os_open(path->text, PRF_OPEN_NEW, &opened->file);
    if (error == ENOENT && !(error = prf_make_parents(path->text, directory_mode)))
        error = prf_os_open(path->text, PRF_OPEN_NEW, &opened->file);
    opened->created = !error;
    /* Another process was quicker, or the name is a link to a file that is yet to be made. */
    return error == EEXIST ? prf_os_open(path->text, PRF_OPEN_EITHER, &opened->file) : error;
}

/* The system's own wait has no time limit, and a guest may not use a timer signal. */
int prf_wait_for_lock(const struct prf_file *file, uint64_t place, enum prf_lock_mode mode)
{
    int error = prf_os_lock(file, place, mode);
    if (error != EAGAIN)
        return error;
    const uint64_t start = prf_os_nanoseconds();
    uint64_t last_progress = start, modified = 0;
    for (uint32_t nap = FIRST_NAP_US; error == EAGAIN; nap += nap < LONGEST_NAP_US ? nap / 2 : 0) {
        const uint64_t now = prf_os_nanoseconds();
        struct prf_file_info info;
        if (!prf_os_file_info(file, &info) && info.modified != modified) {
            modified = info.modified;
            last_progress = now;
        }
        if (now - last_progress > STUCK_AFTER || now - start > GIVE_UP_AFTER)
            return ETIMEDOUT;
        prf_os_sleep(nap);
        error = prf_os_lock(file, place, mode);
    }
    return error;
}

int prf_lock_for_writing(struct prf_opened *opened)
{
    const int lock_error = prf_wait_for_lock(&opened->file, PRF_WRITER_LOCK, PRF_EXCLUSIVE);
    opened->locked = !lock_error;
    const int error = prf_os_file_info(&opened->file, &opened->info);
    return error ? error : lock_error;
}

int prf_unlock_and_close(const struct prf_opened *opened)
{
    /* Closing is not enough: a mapping or a forked child may keep the file open. */
    if (opened->locked)
        prf_os_lock(&opened->file, PRF_WRITER_LOCK, PRF_UNLOCKED);
    return prf_os_close(&opened->file);
}

int prf_set_aside(const struct prf_path *path, const struct prf_opened *opened,
                  struct prf_path *scratch)
{
    /* The process that had the lock before us may have done it. */
    struct prf_file_info named;
    int error = prf_os_path_info(path->text, &named);
    if (error || !prf_same_file(named.id, opened->info.id))
        return error == ENOENT ? 0 : error;
    prf_path_sibling(scratch, path, ".damaged-", named.id.inode, false);
    error = scratch->too_long ? ENAMETOOLONG : prf_os_rename(path->text, scratch->text);
    if (!error)
        prf_say(PRF_WARNING, "Unable to merge profile data: \"%s\" is damaged; moved it to \"%s\"",
                prf_path_expansion(path), prf_path_expansion(scratch));
    return error;
}
