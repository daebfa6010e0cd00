#include "gcov/gcda_file.h"

#include "output/locking.h"
#include "output/message.h"
#include "output/options.h"
#include "output/publish.h"

#include <string.h>

enum { MAX_ATTEMPTS = 16 };

/* Drops leading directories from an absolute name, but never the file's own name. */
static const char *strip(const char *name)
{
    const char *const text = prf_os_variable("GCOV_PREFIX_STRIP");
    uint32_t levels = 0;
    if (text && *text && !prf_parse_number(text, &levels)) {
        prf_say(PRF_WARNING, "GCOV_PREFIX_STRIP: \"%s\" is not a number", text);
        levels = 0;
    }
    for (const char *slash; levels && (slash = strchr(name + 1, '/')); levels--)
        name = slash;
    return name;
}

void prf_gcda_locate(struct prf_path *path, const char *name, const char *directory)
{
    struct prf_text text = prf_text_in(path->text, sizeof path->text);
    const char *prefix = *name == '/' ? prf_os_variable("GCOV_PREFIX") : NULL;
    if (prefix && *prefix)
        name = strip(name);
    else
        prefix = "";
    if (*directory && (*prefix ? *prefix : *name) != '/') {
        prf_text_add(&text, directory);
        prf_text_add(&text, "/");
    }
    path->expansion_at = text.size;
    prf_text_add(&text, prefix);
    prf_text_add(&text, name);
    path->too_long = text.overflowed;
}

static int publish(const struct prf_gcda *gcda, const struct prf_path *path, bool replace,
                   struct prf_path *scratch)
{
    return prf_publish(path, (struct prf_span){gcda->memory.data, gcda->size}, replace,
                       PRF_DEFAULT_DIRECTORY_MODE, scratch);
}

/* The tools look for one name only, so this is a last resort that takes a person to use. */
static int publish_aside(const struct prf_gcda *gcda, const struct prf_path *path,
                         struct prf_path *scratch)
{
    prf_path_sibling(&scratch[1], path, ".unmerged-", prf_os_nanoseconds(), false);
    const int error = publish(gcda, &scratch[1], false, scratch);
    if (!error)
        prf_say(PRF_WARNING, "Cannot use \"%s\", as its lock is not being released; wrote \"%s\"",
                prf_path_expansion(path), prf_path_expansion(&scratch[1]));
    return error;
}

/* A writable file in a directory that is closed to us can only be written over. */
static int replace_stale(const struct prf_gcda *gcda, const struct prf_path *path,
                         const struct prf_opened *opened, struct prf_path *scratch)
{
    const int publish_error = publish(gcda, path, true, scratch);
    if (publish_error != EACCES && publish_error != EROFS && publish_error != EPERM)
        return publish_error;
    const int error = prf_os_write(&opened->file, 0, gcda->memory.data, gcda->size);
    return error ? error : prf_os_resize(&opened->file, gcda->size);
}

/* EEXIST asks for another attempt. */
static int merge_into(const struct prf_gcda *gcda, const struct prf_path *path,
                      struct prf_opened *opened, struct prf_path *scratch)
{
    int error = prf_lock_for_writing(opened);
    if (error == ETIMEDOUT)
        return publish_aside(gcda, path, scratch);
    if (error && error != ENOLCK)
        return error;
    if (!opened->info.regular)
        return prf_os_send(&opened->file, gcda->memory.data, gcda->size);
    if (opened->info.unlinked)
        return EEXIST;

    /* One byte more than ours is enough to see that a file is longer. */
    struct prf_span memory = prf_allocate(gcda->size + 1);
    const struct prf_span file = {
        memory.data, opened->info.size < memory.size ? (size_t)opened->info.size : memory.size};
    error = memory.data ? prf_os_read(&opened->file, 0, file.data, file.size) : ENOMEM;
    if (!error) {
        const enum prf_gcda_match match = prf_gcda_merge(gcda, file);
        /* Only counts change, so the file is readable wherever this write stops. */
        if (match == PRF_GCDA_MERGED)
            error = prf_os_write(&opened->file, 0, file.data, file.size);
        else if (match == PRF_GCDA_STALE)
            error = replace_stale(gcda, path, opened, scratch);
        else if (!(error = prf_set_aside(path, opened, scratch)))
            error = EEXIST;
    }
    prf_release(&memory);
    return error;
}

int prf_gcda_store(const struct prf_gcda *gcda, struct prf_path *path, struct prf_path *scratch)
{
    if (gcda->out_of_memory)
        return ENOMEM;
    int error = path->too_long ? ENAMETOOLONG : EEXIST;
    for (size_t attempts = 0; error == EEXIST && attempts < MAX_ATTEMPTS; attempts++) {
        struct prf_opened opened = {0};
        error = prf_os_open(path->text, PRF_OPEN_EXISTING, &opened.file);
        if (error == ENOENT) {
            error = publish(gcda, path, false, scratch);
        } else if (!error) {
            error = merge_into(gcda, path, &opened, scratch);
            const int close_error = prf_unlock_and_close(&opened);
            error = error ? error : close_error;
        }
    }
    return error;
}
