/* Keeps the list of destinations that a module has used, with the current one first. */
#include "output/output.h"

/* The limits on what is remembered of destinations that are not in use. */
enum { MAX_DESTINATIONS = 256, MAX_IDLE_MEMORY = 8 * 1024 * 1024 };

void prf_rename(const struct prf_call *call, struct prf_output *output, const char *pattern)
{
    struct prf_name *const name = &output->names[output->name == output->names];
    prf_name_set(call, name, pattern, output->module);
    output->name = name;
    output->has_new_name = true;
    if (name->traits.live && output->live.state == PRF_OFF)
        output->live.state = PRF_WANTED;
    if (output->options.verbose && prf_has_profile(output))
        prf_say(PRF_VERBOSE, "Set profile file path to \"%s\" for \"%s\"", name->pattern,
                prf_module_name(output));
}

/* bash keeps its variables in its own table, so a library that it loads must call its getenv. */
static prf_getenv *programs_getenv(const struct prf_output *output)
{
    const bool has_own_table =
        !prf_is_main_program(output->info->binary->image) && prf_os_program_keeps_variables();
    return has_own_table ? output->info->read_variable : NULL;
}

void prf_name_from_outside(const struct prf_call *call, struct prf_output *output)
{
    static const char variable[] = "LLVM_PROFILE_FILE";
    const char *pattern = programs_getenv(output) ? NULL : prf_os_variable(variable);
    /* With only gcov counters, stock would not call getenv now, so a mock may not be ready. */
    if (!pattern && output->info->read_variable && prf_has_profile(output))
        pattern = output->info->read_variable(variable);
    if (!pattern || !*pattern)
        pattern = output->info->file_name;
    if (*output->info->file_name == *PRF_OUTRANKING_NAME)
        pattern = output->info->file_name + 1;
    prf_rename(call, output, *pattern ? pattern : NULL);
}

static void clear(const struct prf_call *call, struct prf_destination *destination)
{
    prf_history_forget(&destination->history);
    prf_release_kept(call, &destination->kept);
    prf_fill(destination, 0, sizeof *destination);
}

/* Moves the one with this key to the front, or else a new one. */
static struct prf_destination *bring_forward(const struct prf_call *call, struct prf_output *output,
                                             uint64_t key, enum prf_kind kind)
{
    struct prf_destination **link = &output->destinations, *found = NULL;
    size_t count = 1;
    for (; *link && (*link)->keys.everywhere != key && (*link)->next; count++)
        link = &(*link)->next;
    if (!*link)
        found = &output->first_destination;
    else if ((*link)->keys.everywhere != key && count < MAX_DESTINATIONS)
        found = (void *)prf_allocate(sizeof *found).data;
    /* Past the limit, or without memory, the one that has been idle longest is forgotten. */
    if (!found) {
        found = *link;
        *link = found->next;
    }
    if (found->keys.everywhere != key) {
        clear(call, found);
        found->keys.everywhere = key;
        found->kind = kind;
    }
    found->next = output->destinations;
    return output->destinations = found;
}

static struct prf_name_keys expand(const struct prf_call *call, struct prf_output *output,
                                   const struct prf_name *name, struct prf_path *path)
{
    return prf_name_expand(call, name, output->module, prf_file_format(output),
                           output->live.state != PRF_OFF, path);
}

static void add_number(const struct prf_call *call, struct prf_path *path, const char *tag,
                       uint64_t number)
{
    if (number)
        prf_copy(path, prf_path_numbered(path, tag, number, call->spare), sizeof *path);
}

struct prf_destination *prf_current_destination(const struct prf_call *call,
                                                struct prf_output *output, struct prf_path *path)
{
    const struct prf_stream *const stream = &output->stream;
    if (!output->name)
        prf_name_from_outside(call, output);
    struct prf_name_keys keys = expand(call, output, output->name, path);
    enum prf_kind kind = output->name->traits.pool ? PRF_POOL : PRF_PLAIN;
    if (stream->handle) {
        keys.here = stream->file.inode * UINT64_C(0x9E3779B97F4A7C15) + stream->file.device;
        keys.here = keys.everywhere = keys.here ^ (stream->merges ? 0 : (uintptr_t)stream->handle);
        kind = stream->merges ? PRF_OBJECT : PRF_STREAM;
    }
    struct prf_destination *const destination = bring_forward(call, output, keys.everywhere, kind);
    struct prf_history *const history = &destination->history;
    const bool moved = destination->keys.here != keys.here;
    if (moved || (history->last_write.process && history->last_write.process != call->process_id))
        prf_history_change_file(history);
    if (moved) {
        prf_release_kept(call, &destination->kept);
        destination->keys = keys;
        destination->prepared = destination->created = false;
        destination->name_number = destination->sibling = 0;
    }
    add_number(call, path, ".", destination->name_number);
    return destination;
}

struct prf_path *prf_current_path(const struct prf_call *call, struct prf_output *output,
                                  struct prf_path *path)
{
    if (!output->name)
        prf_name_from_outside(call, output);
    const uint64_t key = expand(call, output, output->name, path).here;
    const struct prf_destination *known = output->destinations;
    while (known && known->keys.here != key)
        known = known->next;
    if (known) {
        add_number(call, path, ".", known->name_number);
        add_number(call, path, PRF_SIBLING_TAG, known->sibling);
    }
    return path;
}

static bool has_stored_in(const struct prf_output *output, struct prf_file_id file)
{
    for (const struct prf_destination *each = output->destinations; each; each = each->next)
        if (each->history.last_write.process && prf_same_file(each->history.last_write.file, file))
            return true;
    return false;
}

static void prepare_plain(const struct prf_call *call, struct prf_output *output,
                          struct prf_path *path, bool begins_run)
{
    struct prf_destination *const destination = output->destinations;
    struct prf_file_info info;
    const bool exists = !prf_os_path_info(path->text, true, &info).error;
    if (exists && !info.regular) {
        destination->kind = PRF_STREAM;
    } else if (exists && has_stored_in(output, info.id)) {
        return;
    } else if (output->options.keep) {
        destination->created =
            prf_choose_unused(call, path, output->directory_mode, &destination->name_number);
        add_number(call, path, ".", destination->name_number);
    } else if (begins_run) {
        destination->created =
            prf_empty_plain(call, path, exists ? &info : NULL, output->directory_mode);
    } else if (!exists) {
        prf_make_parents(path->text, output->directory_mode);
    }
}

void prf_prepare_destination(const struct prf_call *call, struct prf_output *output,
                             struct prf_path *path)
{
    struct prf_destination *const destination = output->destinations;
    const bool is_named = destination->kind > PRF_POOL || *path->text;
    const bool begins_run =
        output->has_new_name && is_named &&
        prf_begin_run(call, !output->options.leaves_environment, programs_getenv(output));
    output->has_new_name = false;
    if (destination->kind == PRF_PLAIN && is_named && !destination->prepared)
        prepare_plain(call, output, path, begins_run);
    if (destination->created && !destination->prepared) {
        destination->maker = call->process_id;
        destination->made = call->process->run.file;
    }
    destination->prepared = true;
}

void prf_leave_destination(const struct prf_call *call, struct prf_output *output,
                           struct prf_destination *destination, const struct prf_name *name)
{
    struct prf_path *const path = call->path;
    if (destination->created && expand(call, output, name, path).here == destination->keys.here) {
        add_number(call, path, ".", destination->name_number);
        prf_remove_if_empty(call, path);
        destination->created = false;
    }
    prf_release_kept(call, &destination->kept);

    size_t memory = 0;
    for (struct prf_destination *each = output->destinations->next; each; each = each->next) {
        struct prf_history *const history = &each->history;
        prf_baseline_shrink(&history->saved_here);
        prf_baseline_shrink(&history->saved_elsewhere);
        const size_t size = prf_snapshot_memory(&history->saved_here) +
                            prf_snapshot_memory(&history->saved_elsewhere);
        if (size && (memory += size) > MAX_IDLE_MEMORY && each != destination) {
            prf_history_forget(history);
            history->incomplete = true;
        }
    }
}

void prf_forget_baselines(struct prf_output *output)
{
    for (struct prf_destination *each = output->destinations; each; each = each->next)
        prf_history_forget(&each->history);
}

void prf_free_destinations(const struct prf_call *call, struct prf_output *output)
{
    for (struct prf_destination *each; (each = output->destinations);) {
        output->destinations = each->next;
        clear(call, each);
        if (each != &output->first_destination)
            prf_release(&(struct prf_span){(uint8_t *)each, sizeof *each});
    }
}
