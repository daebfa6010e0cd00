/* Finds where a .gcda file goes, and merges a run into it under a lock. */
#include "gcov/gcda.h"

/* The variable's value now. If the whole environment is gone, as after setproctitle, `earlier`. */
static const char *variable_or(const char *name, prf_getenv *ask, const char *earlier)
{
    const char *const value = ask ? ask(name) : prf_os_variable(name);
    return value ? value : prf_os_has_variables() ? "" : earlier;
}

/* Does not call getenv: stock does so only when it writes, and a mock may not be ready yet. */
bool prf_gcda_note_origin(const struct prf_call *call, struct prf_gcda_origin *origin)
{
    char *const space = call->path->text;
    struct prf_file_info here = {0};
    prf_os_path_info(".", true, &here);
    *origin = (struct prf_gcda_origin){
        .directory = prf_os_working_directory(space, sizeof call->path->text) ? "" : space,
        .prefix = variable_or("GCOV_PREFIX", NULL, ""),
        .strip = variable_or("GCOV_PREFIX_STRIP", NULL, ""),
        .directory_id = here.id};
    const char **const strings[] = {&origin->directory, &origin->prefix, &origin->strip};
    return (origin->strings = prf_keep_strings(strings, PRF_LENGTH(strings))).data != NULL;
}

/* As stock reads it: the number that the text starts with, or zero. */
static uint32_t levels_in(const char *text)
{
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    uint32_t levels = 0;
    for (text += *text == '+'; *text >= '0' && *text <= '9'; text++)
        levels = levels * 10 + (uint32_t)(*text - '0');
    return levels > INT32_MAX ? 0 : levels;
}

/* Drops the drive and leading directories, but never the file's own name. */
static const char *strip(const char *name, uint32_t levels)
{
    for (const char *next = name; levels && *next; next++) {
        if (prf_os_is_separator(*next) && next != name) {
            name = next;
            levels--;
        }
    }
    return name + prf_os_drive_length(name);
}

void prf_gcda_locate(const struct prf_gcda_origin *origin, const char *name, prf_getenv *ask,
                     struct prf_path *path)
{
    struct prf_text text = prf_text_in(path->text, sizeof path->text);
    const char *const prefix = variable_or("GCOV_PREFIX", ask, origin->prefix);
    const uint32_t levels = levels_in(variable_or("GCOV_PREFIX_STRIP", ask, origin->strip));
    if (*prefix)
        name = strip(name, levels);
    if (*origin->directory && !prf_os_is_absolute(*prefix ? prefix : name) &&
        !prf_is_working_directory(origin->directory_id)) {
        prf_text_add(&text, origin->directory);
        prf_text_add(&text, "/");
    }
    path->shown_at = text.size;
    prf_text_add(&text, prefix);
    prf_text_add(&text, *prefix && !prf_os_is_absolute(name) ? "/" : "");
    prf_text_add(&text, name);
    path->too_long = text.overflowed;
}

/* The functions below return zero, an error number, or this if the file must be opened again. */
enum { AGAIN = INT32_MIN };

static struct prf_span bytes_of(const struct prf_gcda *gcda)
{
    return (struct prf_span){gcda->bytes.memory.data, gcda->bytes.size};
}

/* The last resort: gcov reads only the usual name, so the user has to merge this file by hand. */
static int write_unmerged(const struct prf_call *call, const struct prf_gcda *gcda,
                          const char *cause)
{
    prf_path_derive(call->sibling, call->path, ".unmerged-", prf_os_random(), false);
    const int error =
        prf_write_atomically(call, call->sibling, bytes_of(gcda), true, call->spare).error;
    if (!error)
        prf_say(PRF_WARNING, "Cannot use \"%s\", as %s; wrote \"%s\"", prf_path_shown(call->path),
                cause, prf_path_shown(call->sibling));
    return error;
}

/* A link, or a writable file in a directory that is closed to us, can only be written over. */
static int replace(const struct prf_call *call, const struct prf_opened *opened,
                   struct prf_span contents)
{
    const struct prf_reply reply =
        prf_path_relation(call->path, opened) == PRF_OWN_NAME
            ? prf_write_atomically(call, call->path, contents, true, call->spare)
            : (struct prf_reply){PRF_FORBIDDEN, EPERM};
    if (reply.answer != PRF_FORBIDDEN) {
        /* An empty file is one that tools refuse. */
        if (reply.error && opened->created)
            prf_os_remove(call->path->text);
        return reply.error;
    }
    const int error = prf_os_write(&opened->file, 0, contents.data, contents.size);
    return error ? error : prf_os_resize(&opened->file, contents.size);
}

static int set_aside(const struct prf_call *call, const struct prf_gcda *gcda,
                     const struct prf_opened *opened)
{
    const enum prf_path_relation relation = prf_path_relation(call->path, opened);
    if (relation == PRF_OWN_NAME && !prf_set_aside(call->path, opened, call->spare))
        prf_say(PRF_WARNING, "Unable to merge profile data: \"%s\" is damaged; moved it to \"%s\"",
                prf_path_shown(call->path), prf_path_shown(call->spare));
    else if (relation != PRF_NAME_OF_ANOTHER)
        return replace(call, opened, bytes_of(gcda));
    return AGAIN;
}

/* A read-only descriptor can take only a shared lock, which will do if nobody else has one. */
static enum prf_locking lock_foreign(struct prf_opened *opened)
{
    for (struct prf_wait wait = {0};;) {
        const enum prf_locking locking = prf_lock(opened, PRF_SHARED);
        if (!opened->locked || !prf_os_is_locked(&opened->file, PRF_WRITER_LOCK, false))
            return locking;
        prf_unlock(opened);
        /* Another process has the shared lock too, so neither may replace the file. Without a
         * random sleep, both would retry in step until they time out. */
        if (!prf_os_sleep((uint32_t)(prf_os_random() % 1000)) || !prf_back_off(&wait, opened))
            return PRF_STUCK;
    }
}

/* Merges the file a `part` at a time, up to `*end`, and leaves there how far that came. Only counts
 * change, so a file that is merged `in_place` is readable wherever that stops. */
static int merge_parts(const struct prf_gcda *gcda, const struct prf_opened *opened,
                       struct prf_span part, bool in_place, struct prf_gcda_merge *merge,
                       size_t *end)
{
    int error = 0;
    size_t at = 0;
    for (; at < *end; at = merge->at) {
        part.size = prf_min(part.size, (size_t)opened->info.size - at);
        if ((error = prf_os_read(&opened->file, at, part.data, part.size)))
            break;
        struct prf_gcda_merge undo = *merge;
        prf_gcda_merge(gcda, merge, part);
        const struct prf_span merged = {part.data, merge->at - at};
        if (merge->mismatch)
            break;
        if (in_place && (error = prf_overwrite(&opened->file, at, merged))) {
            /* Writing what was there gets as far as the write that failed. */
            undo.subtracts = !undo.subtracts;
            prf_gcda_merge(gcda, &undo, part);
            prf_os_write(&opened->file, at, merged.data, merged.size);
            break;
        }
    }
    *end = at;
    return error;
}

/* A run that the file cannot take whole is taken out again, to be written later or elsewhere. */
static int merge_file(const struct prf_gcda *gcda, const struct prf_opened *opened,
                      struct prf_span part, bool in_place, struct prf_gcda_merge *merge)
{
    size_t end = (size_t)opened->info.size;
    const int error = merge_parts(gcda, opened, part, in_place, merge, &end);
    if (in_place && (error || merge->mismatch))
        merge_parts(gcda, opened, part, true,
                    &(struct prf_gcda_merge){.subtracts = true, .file_size = opened->info.size},
                    &end);
    return error;
}

/* A `foreign` file is another user's, and is replaced by one of ours that has its counts too. */
static int merge_into(const struct prf_call *call, const struct prf_gcda *gcda,
                      struct prf_opened *opened, bool foreign)
{
    if (!opened->info.regular)
        return prf_os_send(&opened->file, gcda->bytes.memory.data, gcda->bytes.size);
    opened->patience = PRF_LONGEST_WAIT;
    if ((foreign ? lock_foreign(opened) : prf_lock(opened, PRF_EXCLUSIVE)) == PRF_STUCK)
        return write_unmerged(call, gcda, "its lock is not being released");
    int error = prf_examine(opened);
    if (error || prf_was_removed(call->path, opened))
        return error ? error : AGAIN;

    const size_t size = gcda->bytes.size;
    struct prf_span memory = prf_allocate(foreign && size > call->scratch.size ? size : 0);
    const struct prf_span part =
        memory.data
            ? memory
            : prf_span_from(call->scratch, call->scratch.size - prf_min(size, call->scratch.size));
    struct prf_gcda_merge merge = prf_gcda_begin_merge(opened->info.size);
    error = foreign && part.size < size ? ENOMEM : merge_file(gcda, opened, part, !foreign, &merge);
    if (!error && merge.mismatch == PRF_GCDA_DAMAGED)
        error = set_aside(call, gcda, opened);
    else if (!error && (merge.mismatch || foreign))
        error = replace(call, opened, merge.mismatch ? bytes_of(gcda) : part);
    prf_release(&memory);
    return foreign && error && error != AGAIN
               ? write_unmerged(call, gcda, "it is not ours to write")
               : error;
}

static int attempt(const struct prf_call *call, const struct prf_gcda *gcda)
{
    struct prf_opened opened;
    struct prf_reply reply = prf_open(call, call->path, PRF_OPEN_EXISTING, 0, &opened);
    const bool foreign = reply.answer == PRF_FORBIDDEN &&
                         !prf_open(call, call->path, PRF_OPEN_TO_READ, 0, &opened).error;
    if (reply.answer == PRF_ABSENT) {
        reply = prf_write_atomically(call, call->path, bytes_of(gcda), false, call->spare);
        if (reply.answer == PRF_DONE || reply.answer == PRF_OTHER_ERROR)
            return reply.error;
        /* Another process was quicker, or there are no hard links and the lock must decide. */
        reply = prf_open(call, call->path, PRF_OPEN_EITHER, PRF_DEFAULT_DIRECTORY_MODE, &opened);
    }
    if (reply.error && !foreign)
        return reply.error;
    int error = prf_examine(&opened);
    if (!error)
        error = merge_into(call, gcda, &opened, foreign);
    else if (opened.created)
        prf_os_remove(call->path->text);
    return prf_close(&opened, error);
}

int prf_gcda_store(const struct prf_call *call, const struct prf_gcda *gcda)
{
    enum { MAX_ATTEMPTS = 128 };
    int error = gcda->out_of_memory ? ENOMEM : AGAIN;
    for (size_t count = 0; error == AGAIN && count < MAX_ATTEMPTS; count++) {
        error = attempt(call, gcda);
        if (error && error != AGAIN && prf_path_drop_directory(call->path))
            error = AGAIN;
    }
    return error == AGAIN ? EAGAIN : error;
}
