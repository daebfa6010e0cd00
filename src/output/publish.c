#include "output/publish.h"

#include "output/locking.h"

static int write_new(struct prf_path *path, struct prf_span contents, unsigned directory_mode)
{
    struct prf_file file;
    int error = path->too_long ? ENAMETOOLONG : prf_os_open(path->text, PRF_OPEN_NEW, &file);
    if (error == ENOENT && !(error = prf_make_parents(path->text, directory_mode)))
        error = prf_os_open(path->text, PRF_OPEN_NEW, &file);
    if (error)
        return error;
    error = prf_os_write(&file, 0, contents.data, contents.size);
    const int close_error = prf_os_close(&file);
    if (error || close_error)
        prf_os_remove(path->text);
    return error ? error : close_error;
}

int prf_publish(const struct prf_path *path, struct prf_span contents, bool replace,
                unsigned directory_mode, struct prf_path *temporary)
{
    /* Processes in different containers can have one id. */
    prf_path_sibling(temporary, path, ".tmp-", prf_os_nanoseconds() << 22 ^ prf_os_process_id(),
                     false);
    int error = write_new(temporary, contents, directory_mode);
    if (error)
        return error;
    if (!replace)
        error = prf_os_link(temporary->text, path->text);
    /* Some file systems have no hard links. */
    const bool renames = replace || error == EPERM || error == ENOTSUP;
    if (renames)
        error = prf_os_rename(temporary->text, path->text);
    if (!renames || error)
        prf_os_remove(temporary->text);
    return error;
}
