#include "output/run.h"

#include "output/destination.h"

enum { CONSECUTIVE_SIBLINGS = 99 };

uint64_t prf_next_sibling(uint64_t number)
{
    if (number < CONSECUTIVE_SIBLINGS)
        return number + 1;
    const uint64_t noise = (prf_os_nanoseconds() + number) * UINT64_C(0x9E3779B97F4A7C15);
    return CONSECUTIVE_SIBLINGS + 1 + ((noise >> 24) ^ prf_os_process_id());
}

void prf_run_stay(struct prf_destination *destination, const struct prf_opened *opened)
{
    if (prf_same_file(destination->pinned, opened->info.id) ||
        prf_wait_for_lock(&opened->file, PRF_PRESENCE_LOCK, PRF_SHARED))
        return;
    prf_release(&destination->pin);
    if (!prf_os_pin(&opened->file, &destination->pin))
        destination->pinned = opened->info.id;
}

static void empty(const struct prf_path *path, const struct prf_file *file)
{
    /* A process whose own file was removed may be writing this one, with no presence lock. */
    if (prf_wait_for_lock(file, PRF_WRITER_LOCK, PRF_EXCLUSIVE))
        return;
    /* ext4 starts writing a file to disk when it is first closed after being emptied. This close
     * gets that over with while there is nothing to write. */
    struct prf_file emptied;
    if (prf_os_open(path->text, PRF_OPEN_TO_EMPTY, &emptied) == 0)
        prf_os_close(&emptied);
    else
        prf_os_resize(file, 0);
    prf_os_lock(file, PRF_WRITER_LOCK, PRF_UNLOCKED);
}

static void clear(const struct prf_path *path, const struct prf_opened *opened)
{
    if (opened->info.size)
        empty(path, &opened->file);
    for (uint64_t number = 1; number <= CONSECUTIVE_SIBLINGS; number++) {
        prf_path_sibling(&prf_workspace.spare_path, path, PRF_ALTERNATIVE_TAG, number, true);
        if (prf_workspace.spare_path.too_long || prf_os_remove(prf_workspace.spare_path.text))
            break;
    }
}

/* False if the file is an earlier run's, and is to be kept. */
static bool join_file(struct prf_output *output, struct prf_destination *destination,
                      const struct prf_path *path, struct prf_opened *opened)
{
    const int alone = prf_os_lock(&opened->file, PRF_PRESENCE_LOCK, PRF_EXCLUSIVE);
    if (alone == ENOLCK) {
        /* No telling whose the file is. The first to write gets the name, by creating it. */
        if (opened->created)
            prf_os_remove(path->text);
        return true;
    }
    if (prf_os_file_info(&opened->file, &opened->info))
        return true;
    if (!alone) {
        /* exec and dlclose drop the lock, but the run goes on. */
        if (!opened->created && !prf_os_is_signed_by_us(&opened->file)) {
            if (output->options.keep)
                return false;
            clear(path, opened);
        }
        prf_os_sign(&opened->file);
        destination->signer = prf_os_process_id();
    }
    destination->created = opened->created;
    prf_run_stay(destination, opened);
    return true;
}

void prf_run_join(struct prf_output *output, struct prf_destination *destination)
{
    struct prf_path *path = &prf_workspace.path;
    struct prf_file_info info;
    destination->joined = true;
    destination->is_device = prf_os_path_info(path->text, &info) == 0 && !info.regular;
    for (bool joined = destination->is_device; !joined;) {
        struct prf_opened opened;
        if (prf_open_or_create(path, output->directory_mode, &opened))
            return;
        joined = join_file(output, destination, path, &opened);
        if (!joined)
            prf_os_lock(&opened.file, PRF_PRESENCE_LOCK, PRF_UNLOCKED);
        prf_os_close(&opened.file);
        if (!joined) {
            destination->kept_number = prf_next_sibling(destination->kept_number);
            path = &prf_workspace.sibling;
            prf_path_sibling(path, &prf_workspace.path, ".", destination->kept_number, true);
        }
    }
}

void prf_run_abandon(struct prf_destination *destination)
{
    if (!destination->created || destination->writer)
        return;
    prf_destination_reset(destination, destination->key);
    struct prf_file file;
    struct prf_file_info info;
    if (prf_os_open(prf_workspace.path.text, PRF_OPEN_EXISTING, &file))
        return;
    if (!prf_os_lock(&file, PRF_PRESENCE_LOCK, PRF_EXCLUSIVE) && !prf_os_file_info(&file, &info) &&
        !info.size)
        prf_os_remove(prf_workspace.path.text);
    prf_os_lock(&file, PRF_PRESENCE_LOCK, PRF_UNLOCKED);
    prf_os_close(&file);
}
