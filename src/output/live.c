/* Live mode: the counters and the bitmap are a slot of the file, mapped into the module. Increments
 * take no lock, so each process locks a slot for itself. A later one takes a free slot over. */
#include "output/output.h"

static bool owns_slot(const struct prf_call *call, const struct prf_output *output)
{
    return output->live.state == PRF_ATTACHED && output->live.owner == call->process_id;
}

/* Copies this process's counts to `own`. False if there is no memory. */
static bool copy_counts(struct prf_output *output, struct prf_snapshot *own,
                        struct prf_span scratch)
{
    prf_gather_counts(output);
    prf_snapshot_scan(own, output->module->array,
                      output->live.state == PRF_ATTACHED ? NULL : output->info->binary->image, NULL,
                      scratch);
    return prf_snapshot_freeze(own, false);
}

static void release_slot(const struct prf_call *call, struct prf_live *live)
{
    if (live->kept && live->kept == prf_find_kept(call, live->file)) {
        struct prf_opened kept = {.file = live->kept->file};
        prf_os_lock(&kept.file, prf_slot_lock_place(&kept, live->slot_at), PRF_UNLOCKED, false);
    }
    prf_release_kept(call, &live->kept);
}

/* If no descriptor can be kept, the lock ends at the close, and we share a slot as stock does. */
static bool lock_slot(struct prf_attempt *attempt, struct prf_kept_file **kept)
{
    struct prf_opened *const opened = &attempt->opened;
    /* Without locks the file is ours alone. */
    if (!opened->locked)
        return true;
    if (!prf_mappings_keep_locks(opened))
        prf_keep_open(attempt->call, opened, kept);
    return prf_os_lock(*kept ? &(*kept)->file : &opened->file,
                       prf_slot_lock_place(opened, attempt->placement.at), PRF_EXCLUSIVE,
                       false) == PRF_TAKEN;
}

/* Adds `own` to the slot, but for what the destination already has. */
static void add_own_counts(struct prf_output *output, struct prf_snapshot *own,
                           const struct prf_array *saved)
{
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        uint8_t *const baseline = output->live.baseline.array[kind].data;
        const struct prf_array *const slot = &output->module->array[kind];
        if (!prf_is_mapped(output, kind))
            continue;
        if (slot->rule == PRF_ADD_WORDS &&
            (own->array[kind].subtracted = saved->data ? saved : NULL))
            for (struct prf_counted_range part = {0}; prf_next_range(saved, &part, saved->size);)
                for (size_t at = part.at; at < part.at + part.size; at += sizeof(uint64_t))
                    prf_store_u64(baseline + at, prf_load_u64(baseline + at) -
                                                     prf_load_u64(part.data + (at - part.at)));
        prf_array_merge_out(&own->array[kind], 0, own->array[kind].size, slot->data);
    }
}

/* Notes what a newly mapped slot already has. Without memory, unmaps it and restores `own`. */
static int note_baseline(struct prf_attempt *attempt, const struct prf_snapshot *own,
                         bool will_change)
{
    struct prf_output *const output = attempt->output;
    struct prf_array *const slot = prf_scratch_take(&attempt->scratch, PRF_ARRAYS * sizeof *slot);
    prf_slot_baseline_drop(output);
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        slot[kind] = output->module->array[kind];
        slot[kind].data = prf_is_mapped(output, kind) ? slot[kind].data : NULL;
    }
    if ((attempt->placement.appended || prf_slot_baseline_take(output, slot, attempt->scratch)) &&
        (!will_change || prf_slot_baseline_unpack(output)))
        return 0;
    prf_unmap_live_pages(output, own, attempt->scratch);
    return ENOMEM;
}

static int occupy(struct prf_attempt *attempt, struct prf_snapshot *brought)
{
    struct prf_output *const output = attempt->output;
    struct prf_live *const live = &output->live;
    struct prf_history *const history = &output->destinations->history;
    struct prf_snapshot *const own =
        brought ? brought : prf_scratch_take(&attempt->scratch, sizeof *own);
    struct prf_kept_file *kept = NULL;
    attempt->opened.mapped = true;
    int error = lock_slot(attempt, &kept) ? 0 : ENOLCK;
    if (!error && !brought && !copy_counts(output, own, attempt->scratch))
        error = ENOMEM;
    if (!error && prf_baseline_compare(own, prf_baseline(history), false,
                                       output->state->program_may_write) == PRF_CLEARED)
        prf_history_forget_arrays(history);
    const struct prf_array *const saved = prf_baseline(history)->array;
    if (error || (error = prf_map_live_pages(attempt, own)) ||
        (error = note_baseline(attempt, own, saved->data != NULL))) {
        prf_release_kept(attempt->call, &kept);
    } else {
        add_own_counts(output, own, saved);
        prf_release_kept(attempt->call, &live->kept);
        live->kept = kept;
        live->state = PRF_ATTACHED;
        live->owner = attempt->call->process_id;
        live->destination = output->destinations;
        live->file = attempt->opened.info.id;
        live->sibling = attempt->sibling;
        live->slot_at = attempt->placement.at;
    }
    if (!brought)
        prf_snapshot_free(own);
    return error;
}

const struct prf_attempt *prf_claim_slot(const struct prf_call *call, struct prf_output *output,
                                         struct prf_snapshot *own)
{
    struct prf_path *const path = call->path;
    const struct prf_destination *const destination = prf_current_destination(call, output, path);
    prf_prepare_destination(call, output, path);

    static const struct prf_value_list no_values;
    struct prf_span scratch = call->scratch;
    struct prf_counts *const nothing = prf_scratch_take(&scratch, sizeof *nothing);
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++)
        nothing->array[kind] = (struct prf_array){NULL, output->module->array[kind].size,
                                                  .rule = output->module->array[kind].rule};
    nothing->value_list = &no_values;
    struct prf_attempt *const attempt = prf_attempt_begin(call, output, path, scratch);
    attempt->claims = true;
    /* With a name of "%c" alone, the program means to hand over a FILE. */
    if (destination->kind == PRF_STREAM || (!output->stream.handle && !*path->text))
        attempt->outcome = prf_stored_unless(destination->kind == PRF_STREAM ? ENODEV : 0);
    while (prf_attempt_next(attempt))
        if (prf_attempt_store(attempt, nothing, NULL))
            attempt->outcome = prf_stored_unless(occupy(attempt, own));
    return attempt;
}

void prf_live_attach(const struct prf_call *call, struct prf_output *output)
{
    struct prf_live *const live = &output->live;
    const char *name = output->name->pattern;
    const char *obstacle = prf_find_live_pages(output);
    if (!obstacle) {
        live->format = prf_file_format(output);
        live->root = prf_root_directory();
        const struct prf_attempt *const attempt = prf_claim_slot(call, output, NULL);
        name = attempt->name;
        live->complained |= attempt->outcome.reason == PRF_NO_SLOT;
        if (attempt->outcome.error && live->state != PRF_ATTACHED)
            obstacle = prf_os_error_text(attempt->outcome.error);
    }
    if (live->state == PRF_ATTACHED && output->options.verbose)
        prf_say(PRF_VERBOSE, "Counters are live in \"%s\" for \"%s\"", name,
                prf_module_name(output));
    if (obstacle && !live->complained)
        prf_say(PRF_WARNING, "Cannot keep counters live in \"%s\": %s; writing at exit instead",
                name, obstacle);
    else if (live->state == PRF_ATTACHED && output->options.sparse && !live->complained)
        prf_say(PRF_WARNING, "%s=1 has no effect on \"%s\", whose counters are live",
                output->options.trim ? "trim" : "sparse", name);
    live->complained |= obstacle || output->options.sparse;
}

/* Adds what has been saved to the slot baseline, which is then all that the file must keep. */
static bool add_saved_to_baseline(struct prf_output *output)
{
    const struct prf_snapshot *const saved = prf_baseline(&output->live.destination->history);
    const struct prf_snapshot *const baseline = &output->live.baseline;
    if ((saved->copy.data || baseline->copy.data) && !prf_slot_baseline_unpack(output))
        return false;
    for (enum prf_array_kind kind = 0; baseline->copy.data && kind < PRF_ARRAYS; kind++)
        if (prf_is_mapped(output, kind))
            prf_array_merge_out(&saved->array[kind], 0, saved->array[kind].size,
                                baseline->array[kind].data);
    return true;
}

/* Sets the slot back to its baseline. Equal chunks are skipped, so that their pages stay clean. */
static void rewind_slot(const struct prf_output *output)
{
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_array *const baseline = &output->live.baseline.array[kind];
        const struct prf_array *const slot = &output->module->array[kind];
        if (!baseline->data)
            prf_array_clear(slot);
        for (size_t at = 0; baseline->data && at < baseline->size; at += PRF_CHUNK_SIZE) {
            const size_t size = prf_min(baseline->size - at, PRF_CHUNK_SIZE);
            if (__builtin_memcmp(slot->data + at, baseline->data + at, size) != 0)
                prf_copy(slot->data + at, baseline->data + at, size);
        }
    }
}

static bool has_same_root(const struct prf_output *output)
{
    return prf_same_file(prf_root_directory(), output->live.root);
}

/* Moves the slot baseline to another profile of the file, and with `clear_after` zeroes the
 * slot too. */
static bool move_baseline_out(const struct prf_call *call, struct prf_output *output,
                              bool clear_after)
{
    const struct prf_array *const baseline = output->live.baseline.array;
    if (prf_array_is_uncounted(&baseline[0], 0, baseline[0].size) &&
        prf_array_is_uncounted(&baseline[1], 0, baseline[1].size)) {
        prf_slot_baseline_drop(output);
        return false;
    }
    if (prf_is_temporal(output->module) || !has_same_root(output) ||
        prf_current_destination(call, output, call->path) != output->live.destination)
        return false;
    struct prf_span scratch = call->scratch;
    struct prf_snapshot *const counts = prf_scratch_take(&scratch, sizeof *counts);
    struct prf_counts *const moving = prf_scratch_take(&scratch, sizeof *moving);
    struct prf_attempt *const attempt = prf_attempt_begin(call, output, call->path, scratch);
    prf_snapshot_scan(counts, baseline, NULL, NULL, attempt->scratch);
    prf_copy(moving->array, counts->array, sizeof moving->array);
    moving->value_list = &counts->value_list;
    while (prf_attempt_next(attempt))
        prf_attempt_store(attempt, moving, clear_after ? output->module->array : NULL);
    prf_snapshot_free(counts);
    if (attempt->outcome.verdict == PRF_STORED)
        prf_slot_baseline_drop(output);
    return attempt->outcome.verdict == PRF_STORED;
}

bool prf_live_reset(const struct prf_call *call, struct prf_output *output)
{
    prf_gather_counts(output);
    if (!owns_slot(call, output))
        return true;
    if (output->live.destination->history.lacks_counters || !add_saved_to_baseline(output)) {
        prf_say(PRF_WARNING, "Cannot reset the counters in \"%s\" and keep what was saved: %s",
                output->name->pattern, prf_os_error_text(ENOMEM));
        return false;
    }
    if (!move_baseline_out(call, output, true))
        rewind_slot(output);
    return true;
}

bool prf_live_can_leave(const struct prf_output *output)
{
    if (output->live.state != PRF_ATTACHED)
        return true;
    /* Enough for a copy of the counts. A process over its limit could not even unmap its slot. */
    const struct prf_array *const arrays = output->module->array;
    struct prf_span trial = prf_allocate(prf_worth_allocating(
        2 * arrays[PRF_COUNTER_ARRAY].size + arrays[PRF_BITMAP_ARRAY].size + PRF_OWN_MAPPING));
    const bool can = trial.data != NULL;
    prf_release(&trial);
    if (!can)
        prf_say(PRF_WARNING, "Cannot move the counters out of \"%s\": %s; they stay live there",
                output->name->pattern, prf_os_error_text(ENOMEM));
    return can;
}

void prf_live_detach(const struct prf_call *call, struct prf_output *output,
                     enum prf_leave_reason reason)
{
    struct prf_span scratch = call->scratch;
    struct prf_snapshot *const own = prf_scratch_take(&scratch, sizeof *own);
    const bool owns = owns_slot(call, output);
    if (owns)
        prf_tell_threads(output->state, PRF_LEAVING_SLOT, call);
    if (output->live.state == PRF_ATTACHED && (!owns || copy_counts(output, own, scratch))) {
        if (reason != PRF_SLOT_GONE && owns && add_saved_to_baseline(output))
            rewind_slot(output);
        if (reason != PRF_LEAVING)
            prf_history_forget_saved(&output->live.destination->history);
        prf_unmap_live_pages(output, own, scratch);
        release_slot(call, &output->live);
    }
    prf_snapshot_free(own);
}

static uint64_t count_at(const struct prf_array *array, size_t at)
{
    const uint8_t *const count = array ? prf_array_find(array, at) : NULL;
    return count ? prf_load_u64(count) : 0;
}

static bool was_cleared_by_hand(const struct prf_output *output)
{
    const struct prf_array *const slot = &output->module->array[PRF_COUNTER_ARRAY];
    const struct prf_array *const saved = prf_baseline(&output->live.destination->history)->array;
    if (!output->state->program_may_write || slot->rule != PRF_ADD_WORDS ||
        (!saved->data && !slot->subtracted))
        return false;
    for (size_t at = 0; at < slot->size; at += sizeof(uint64_t))
        if (prf_load_u64(slot->data + at) < count_at(saved, at) + count_at(slot->subtracted, at))
            return true;
    return false;
}

void prf_live_notice_clearing(const struct prf_call *call, struct prf_output *output)
{
    if (!owns_slot(call, output) || !was_cleared_by_hand(output) || !add_saved_to_baseline(output))
        return;
    prf_history_forget_arrays(&output->live.destination->history);
    if (!move_baseline_out(call, output, false) && output->live.baseline.copy.data)
        prf_array_merge_in(output->module->array, output->live.baseline.array->data);
}

void prf_warn_of_sharing(struct prf_output *output)
{
    if (!output->live.warned_of_sharing)
        prf_say(PRF_WARNING,
                "A child process shares its parent's counters in \"%s\"; counts that both make at "
                "once can be lost",
                output->name->pattern);
    output->live.warned_of_sharing = true;
}

bool prf_live_check(const struct prf_call *call, struct prf_output *output)
{
    prf_gather_unbiased(output);
    prf_live_notice_clearing(call, output);
    /* A vfork child only stands in for the thread that made it. */
    if (output->live.state == PRF_ATTACHED && !owns_slot(call, output) &&
        (call->process->owner == call->process_id || prf_os_has_own_memory()))
        prf_warn_of_sharing(output);
    if (!owns_slot(call, output) || output->stream.handle)
        return true;
    prf_current_destination(call, output, call->path);
    const char *const path =
        prf_path_numbered(call->path, PRF_SIBLING_TAG, output->live.sibling, call->sibling)->text;
    struct prf_file_info info;
    const struct prf_reply reply = prf_os_path_info(path, true, &info);
    if (reply.error || !prf_same_file(info.id, output->live.file))
        return (reply.error && reply.answer != PRF_ABSENT) || !has_same_root(output);
    /* On tmpfs, stores through a mapping leave the file's time alone. */
    prf_os_touch(path);
    return true;
}

void prf_live_close(const struct prf_call *call, struct prf_output *output)
{
    /* dlclose leaves the pages that a bias leads to mapped, and they would keep the slot's lock. */
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++)
        if (output->live.section[kind].data)
            prf_os_map_zeros(output->live.pages[kind]);
    prf_slot_baseline_drop(output);
    release_slot(call, &output->live);
}
