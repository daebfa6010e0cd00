/* A plain name, one without %m, is emptied once for each run and then added to. A run is a process
 * and its descendants, which know of it by a variable in the environment, as with stock. */
#include "output/output.h"

#define VARIABLE "__LLVM_PROFILE_RT_INIT_ONCE"

bool prf_begin_run(const struct prf_call *call, bool may_set, prf_getenv *programs_own)
{
    struct prf_run *const run = &call->process->run;
    const bool first = !run->known;
    run->known = true;
    if (programs_own ? programs_own(VARIABLE) : prf_os_variable(VARIABLE))
        return false;

    if (first)
        run->starter = call->process_id;
    /* After clearenv, stock sets the variable anew and empties the next name. */
    const bool is_set =
        may_set && prf_os_add_variable(VARIABLE, VARIABLE "=" VARIABLE, programs_own != NULL);
    return first || (is_set && run->starter == call->process_id);
}

struct prf_reply prf_open_plain(const struct prf_call *call, struct prf_path *path,
                                unsigned directory_mode, struct prf_opened *opened)
{
    const struct prf_reply reply = prf_open(call, path, PRF_OPEN_EITHER, directory_mode, opened);
    return reply.answer == PRF_FORBIDDEN &&
                   !prf_open(call, path, PRF_OPEN_TO_WRITE, 0, opened).error
               ? (struct prf_reply){0}
               : reply;
}

/* A program that closed its kept descriptor has lost its slot's lock, but still has the mapping,
 * and ftruncate would bring it SIGBUS. So the file is removed, and that program saves again. */
static bool remove_if_live(const struct prf_path *path, struct prf_opened *opened)
{
    if (opened->info.size <= prf_os_page_size() || prf_mappings_keep_locks(opened) ||
        prf_has_system_flag(opened, PRF_MAPPINGS_BAR_CUTS) || opened->file.write_only ||
        opened->info.names > 1)
        return false;
    struct prf_view view;
    const bool live =
        prf_view_open(&view, opened, true) || prf_may_have_slot(view.bytes, prf_os_page_size());
    prf_release(&view.bytes);
    return live && prf_path_relation(path, opened) == PRF_OWN_NAME && !prf_os_remove(path->text);
}

static void remove_siblings(const struct prf_path *path, struct prf_span scratch)
{
    struct prf_path *const sibling = prf_scratch_take(&scratch, sizeof *sibling);
    for (uint64_t number = 1; number <= PRF_CONSECUTIVE_SIBLINGS; number++) {
        prf_path_derive(sibling, path, PRF_SIBLING_TAG, number, true);
        if (sibling->too_long || prf_os_remove(sibling->text))
            break;
    }
}

enum emptying { EMPTIED, REMOVED, IN_USE };

static enum emptying empty(const struct prf_call *call, const struct prf_path *path,
                           struct prf_opened *opened)
{
    if (prf_lock(opened, PRF_EXCLUSIVE) == PRF_STUCK || prf_examine(opened) ||
        prf_has_live_slot(call, opened))
        return IN_USE;
    if (remove_if_live(path, opened))
        return REMOVED;
    prf_os_resize(&opened->file, 0);
    return EMPTIED;
}

bool prf_empty_plain(const struct prf_call *call, struct prf_path *path,
                     const struct prf_file_info *found, unsigned directory_mode)
{
    struct prf_run *const run = &call->process->run;
    if (found && prf_same_file(found->id, run->file))
        return false;

    struct prf_opened opened = {0};
    enum emptying emptying = found ? EMPTIED : REMOVED;
    if (found)
        run->file = found->id;
    if (found && found->size && !prf_open_plain(call, path, directory_mode, &opened).error) {
        emptying = empty(call, path, &opened);
        prf_close(&opened, 0);
    }
    if (emptying == REMOVED &&
        !prf_open(call, path, PRF_OPEN_EITHER, directory_mode, &opened).error) {
        if (!prf_examine(&opened))
            run->file = opened.info.id;
        prf_close(&opened, 0);
    }
    if (emptying != IN_USE)
        remove_siblings(path, call->scratch);
    return opened.created;
}

/* Describes the file with `number` in its name. False if there is none. */
static bool find_numbered(const struct prf_call *call, struct prf_path *path, uint64_t number,
                          struct prf_file_info *info)
{
    return !prf_os_path_info(prf_path_numbered(path, ".", number, call->spare)->text, true, info)
                .error;
}

bool prf_choose_unused(const struct prf_call *call, struct prf_path *path, unsigned directory_mode,
                       uint64_t *number)
{
    /* The modules of one process share a file. */
    struct prf_run *const run = &call->process->run;
    struct prf_opened opened;
    *number = run->name_number;
    if (find_numbered(call, path, *number, &opened.info) &&
        prf_same_file(opened.info.id, run->file))
        return false;

    /* Doubling and then halving finds the end of a long series in a few calls. */
    uint64_t low = 0, high = 0;
    for (; find_numbered(call, path, high, &opened.info) && opened.info.size; high = 2 * high + 1)
        low = high + 1;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (find_numbered(call, path, middle, &opened.info) && opened.info.size)
            low = middle + 1;
        else
            high = middle;
    }
    path = prf_path_numbered(path, ".", high, call->spare);
    if (!prf_open_plain(call, path, directory_mode, &opened).error) {
        prf_examine(&opened);
        run->file = opened.info.id;
        run->name_number = high;
        prf_close(&opened, 0);
    }
    *number = high;
    return opened.created;
}

void prf_remove_if_empty(const struct prf_call *call, struct prf_path *path)
{
    struct prf_opened opened;
    if (prf_os_path_info(path->text, true, &opened.info).error || opened.info.size ||
        prf_open(call, path, PRF_OPEN_EXISTING, 0, &opened).error)
        return;
    /* A writer that has opened the file notices this once it has the lock. */
    if (prf_lock(&opened, PRF_EXCLUSIVE) != PRF_STUCK && !prf_examine(&opened) && !opened.info.size)
        prf_os_remove(path->text);
    prf_close(&opened, 0);
}
