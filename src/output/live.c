#include "output/output.h"

static bool owns_slot(const struct prf_call *call, const struct prf_output *output)
{
    return output->live.state == PRF_ATTACHED && output->live.owner == call->process_id;
}

static bool freeze(struct prf_output *output, struct prf_snapshot *own, struct prf_span scratch)
{
    prf_gather_unbiased(output);
    prf_snapshot_scan(own, output->module->area, output->client->binary->image, NULL, scratch);
    return prf_snapshot_freeze(own, false);
}

static void release_slot(const struct prf_call *call, struct prf_live *live)
{
    if (live->hold && live->hold == prf_hold_on(call, live->file)) {
        struct prf_opened held = {.file = live->hold->file};
        prf_os_lock(&held.file, prf_slot_lock_place(&held, live->slot_at), PRF_UNLOCKED, false);
    }
    prf_hold_release(call, &live->hold);
}

/* With no hold to be had, the slot goes unguarded, as stock's counters always are. */
static bool lock_slot(struct prf_attempt *attempt, struct prf_hold **hold)
{
    struct prf_opened *const opened = &attempt->opened;
    /* Without locks the file is ours alone. */
    if (!opened->locked)
        return true;
    if (!prf_mappings_keep_locks(opened))
        prf_hold_take(attempt->call, opened, hold);
    return prf_os_lock(*hold ? &(*hold)->file : &opened->file,
                       prf_slot_lock_place(opened, attempt->placement.at), PRF_EXCLUSIVE,
                       false) == PRF_TAKEN;
}

/* Adds `own` to the slot, but for what the destination already has. */
static void bring_counts(struct prf_output *output, struct prf_snapshot *own,
                         const struct prf_area *saved)
{
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area offset = prf_offset_area(output, kind);
        uint8_t *const slot = output->module->area[kind].data;
        if (!prf_is_mapped(output, kind))
            continue;
        if (offset.rule == PRF_ADD_WORDS && (own->area[kind].less = saved->data ? saved : NULL))
            for (struct prf_stretch part = {0}; prf_next_stretch(saved, &part, saved->size);)
                for (size_t i = 0; i < part.size; i += sizeof(uint64_t))
                    prf_store_u64(offset.data + part.at + i,
                                  prf_load_u64(offset.data + part.at + i) -
                                      prf_load_u64(part.data + i));
        prf_area_merge_out(&own->area[kind], 0, own->area[kind].size, slot);
    }
}

/* For a slot that has just been mapped. Without memory, the module goes back to having `own`. */
static int note_offset(struct prf_attempt *attempt, const struct prf_snapshot *own,
                       bool will_change)
{
    struct prf_output *const output = attempt->output;
    struct prf_area *const slot = prf_carve(&attempt->scratch, PRF_AREAS * sizeof *slot);
    prf_offset_drop(output);
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        slot[kind] = output->module->area[kind];
        slot[kind].data = prf_is_mapped(output, kind) ? slot[kind].data : NULL;
    }
    if ((attempt->placement.appended || prf_offset_take(output, slot, attempt->scratch)) &&
        (!will_change || prf_offset_unpack(output)))
        return 0;
    prf_unmap_windows(output, own, attempt->scratch);
    return ENOMEM;
}

static int occupy(struct prf_attempt *attempt)
{
    struct prf_output *const output = attempt->output;
    struct prf_live *const live = &output->live;
    struct prf_ledger *const ledger = &output->destinations->ledger;
    struct prf_snapshot *const own = prf_carve(&attempt->scratch, sizeof *own);
    struct prf_hold *hold = NULL;
    int error = lock_slot(attempt, &hold) ? 0 : ENOLCK;
    /* A forked child brings nothing along: those counts are in its parent's slot. */
    if (!error && live->state != PRF_ATTACHED && !freeze(output, own, attempt->scratch))
        error = ENOMEM;
    if (!error && prf_baseline_compare(own, prf_baseline(ledger), false, output->state->exposed) ==
                      PRF_CLEARED)
        prf_ledger_forget_areas(ledger);
    const struct prf_area *const saved = prf_baseline(ledger)->area;
    if (error || (error = prf_map_windows(attempt, own)) ||
        (error = note_offset(attempt, own, saved->data != NULL))) {
        prf_hold_release(attempt->call, &hold);
    } else {
        bring_counts(output, own, saved);
        prf_hold_release(attempt->call, &live->hold);
        live->hold = hold;
        live->state = PRF_ATTACHED;
        live->lacks_baseline = false;
        live->owner = attempt->call->process_id;
        live->destination = output->destinations;
        live->file = attempt->opened.info.id;
        live->sibling = attempt->sibling;
        live->slot_at = attempt->placement.at;
    }
    prf_snapshot_free(own);
    return error;
}

static struct prf_attempt *claim_slot(const struct prf_call *call, struct prf_output *output)
{
    const struct prf_destination *const destination = prf_current_destination(call, output);
    prf_prepare_destination(call, output);
    struct prf_attempt *const attempt = prf_attempt_begin(call, output, call->scratch);
    struct prf_counts *const nothing = &attempt->request.counts;
    struct prf_tally no_values = {0};
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++)
        nothing->area[kind] = (struct prf_area){NULL, output->module->area[kind].size,
                                                .rule = output->module->area[kind].rule};
    nothing->tally = &no_values;
    attempt->claims = true;
    /* With a name of "%c" alone, the program means to hand over a FILE. */
    if (destination->kind == PRF_STREAM || (!output->stream.handle && !*call->path->text))
        attempt->outcome = prf_stored_unless(destination->kind == PRF_STREAM ? ENODEV : 0);
    while (prf_attempt_next(attempt))
        if (prf_attempt_store(attempt))
            attempt->outcome = prf_stored_unless(occupy(attempt));
    nothing->tally = NULL;
    return attempt;
}

void prf_live_attach(const struct prf_call *call, struct prf_output *output)
{
    struct prf_live *const live = &output->live;
    const char *name = output->name->pattern;
    const char *obstacle = prf_find_windows(output);
    if (!obstacle) {
        live->format = prf_file_format(output);
        live->root = prf_root_directory();
        const struct prf_attempt *const attempt = claim_slot(call, output);
        name = attempt->name;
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

/* Makes the offset all that the file must keep of the slot. The baseline is no longer to be added.
 */
static bool keep_saved(struct prf_output *output)
{
    const struct prf_snapshot *const saved = prf_baseline(&output->live.destination->ledger);
    if ((saved->copy.data || output->live.offset) && !prf_offset_unpack(output))
        return false;
    for (enum prf_area_kind kind = 0; output->live.offset && kind < PRF_AREAS; kind++)
        if (prf_is_mapped(output, kind))
            prf_area_merge_out(&saved->area[kind], 0, saved->area[kind].size,
                               prf_offset_area(output, kind).data);
    return true;
}

/* Takes back what has not been saved. */
static void rewind_slot(const struct prf_output *output)
{
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area kept = prf_offset_area(output, kind), *const slot =
                                                                        &output->module->area[kind];
        if (!kept.data)
            prf_area_clear(slot);
        for (size_t at = 0; kept.data && at < kept.size; at += PRF_CHUNK_SIZE) {
            const struct prf_span chunk = {kept.data + at, prf_min(kept.size - at, PRF_CHUNK_SIZE)};
            if (!prf_span_equal(chunk, (struct prf_span){slot->data + at, chunk.size}))
                prf_copy(slot->data + at, chunk.data, chunk.size);
        }
    }
}

static bool is_in_reach(const struct prf_output *output)
{
    return prf_same_file(prf_root_directory(), output->live.root);
}

/* Moves the offset to another profile of the file. With `drain` the slot is cleared in that step.
 */
static bool move_offset_out(const struct prf_call *call, struct prf_output *output, bool drain)
{
    const struct prf_area kept[] = {prf_offset_area(output, 0), prf_offset_area(output, 1)};
    if ((prf_area_is_blank(&kept[0], 0, kept[0].size) &&
         prf_area_is_blank(&kept[1], 0, kept[1].size))) {
        prf_offset_drop(output);
        return false;
    }
    if (prf_is_temporal(output->module) || !is_in_reach(output) ||
        prf_current_destination(call, output) != output->live.destination)
        return false;
    struct prf_span scratch = call->scratch;
    struct prf_snapshot *const counts = prf_carve(&scratch, sizeof *counts);
    struct prf_attempt *const attempt = prf_attempt_begin(call, output, scratch);
    prf_snapshot_scan(counts, kept, NULL, NULL, attempt->scratch);
    attempt->request.counts =
        (struct prf_counts){{counts->area[0], counts->area[1]}, &counts->tally};
    attempt->request.drain = drain ? output->module->area : NULL;
    while (prf_attempt_next(attempt))
        prf_attempt_store(attempt);
    prf_snapshot_free(counts);
    if (attempt->outcome.verdict == PRF_STORED)
        prf_offset_drop(output);
    return attempt->outcome.verdict == PRF_STORED;
}

bool prf_live_reset(const struct prf_call *call, struct prf_output *output)
{
    prf_gather_unbiased(output);
    if (!owns_slot(call, output))
        return true;
    if (output->live.lacks_baseline || !keep_saved(output)) {
        prf_say(PRF_WARNING, "Cannot reset the counters in \"%s\" and keep what was saved: %s",
                output->name->pattern, prf_os_error_text(ENOMEM));
        return false;
    }
    if (!move_offset_out(call, output, true))
        rewind_slot(output);
    return true;
}

bool prf_live_can_leave(const struct prf_output *output)
{
    if (output->live.state != PRF_ATTACHED)
        return true;
    /* Enough for a copy of the counts. A process over its limit could not even unmap its slot. */
    const struct prf_area *const areas = output->module->area;
    struct prf_span trial = prf_allocate(prf_worth_allocating(
        2 * areas[PRF_COUNTER_AREA].size + areas[PRF_BITMAP_AREA].size + PRF_OWN_MAPPING));
    const bool can = trial.data != NULL;
    prf_release(&trial);
    if (!can)
        prf_say(PRF_WARNING, "Cannot move the counters out of \"%s\": %s; they stay live there",
                output->name->pattern, prf_os_error_text(ENOMEM));
    return can;
}

void prf_live_detach(const struct prf_call *call, struct prf_output *output,
                     enum prf_parting parting)
{
    struct prf_span scratch = call->scratch;
    struct prf_snapshot *const own = prf_carve(&scratch, sizeof *own);
    const bool owns = owns_slot(call, output);
    if (output->live.state == PRF_ATTACHED && (!owns || freeze(output, own, scratch))) {
        if (parting != PRF_SLOT_GONE && owns && keep_saved(output))
            rewind_slot(output);
        if (parting != PRF_LEAVING)
            prf_ledger_take_back(&output->live.destination->ledger);
        prf_unmap_windows(output, own, scratch);
        release_slot(call, &output->live);
    }
    prf_snapshot_free(own);
}

static uint64_t count_at(const struct prf_area *area, size_t at)
{
    const uint8_t *const count = area ? prf_area_find(area, at) : NULL;
    return count ? prf_load_u64(count) : 0;
}

static bool was_cleared_by_hand(const struct prf_output *output)
{
    const struct prf_area *const slot = &output->module->area[PRF_COUNTER_AREA];
    const struct prf_area *const saved = prf_baseline(&output->live.destination->ledger)->area;
    if (!output->state->exposed || slot->rule != PRF_ADD_WORDS || (!saved->data && !slot->less))
        return false;
    for (size_t at = 0; at < slot->size; at += sizeof(uint64_t))
        if (prf_load_u64(slot->data + at) < count_at(saved, at) + count_at(slot->less, at))
            return true;
    return false;
}

void prf_live_notice_clearing(const struct prf_call *call, struct prf_output *output)
{
    if (!owns_slot(call, output) || !was_cleared_by_hand(output) || !keep_saved(output))
        return;
    prf_ledger_forget_areas(&output->live.destination->ledger);
    if (!move_offset_out(call, output, false) && output->live.offset)
        prf_area_merge_in(output->module->area, prf_offset_area(output, PRF_COUNTER_AREA).data);
}

bool prf_live_check(const struct prf_call *call, struct prf_output *output)
{
    prf_gather_unbiased(output);
    prf_live_notice_clearing(call, output);
    if (!owns_slot(call, output) || output->stream.handle)
        return true;
    prf_current_destination(call, output);
    const char *const path = prf_sibling_path(call, output->live.sibling)->text;
    struct prf_file_info info;
    const struct prf_reply reply = prf_os_path_info(path, true, &info);
    if (reply.error || !prf_same_file(info.id, output->live.file))
        return (reply.error && reply.answer != PRF_ABSENT) || !is_in_reach(output);
    /* On tmpfs, stores through a mapping leave the file's time alone. */
    prf_os_touch(path);
    return true;
}

void prf_live_forked(const struct prf_call *call, struct prf_output *output)
{
    if (output->live.state != PRF_ATTACHED || output->live.owner == call->process_id)
        return;
    prf_forget_baselines(output);
    prf_values_clear(output->module->values);
    for (size_t kind = 0; kind < PRF_AREAS; kind++)
        prf_area_clear(&output->live.section[kind]);
    if (is_in_reach(output))
        claim_slot(call, output);
    if (output->live.state == PRF_ATTACHED && !owns_slot(call, output))
        prf_tally_free(&output->interval.values_at_start);
    else
        prf_interval_free(&output->interval);
}

void prf_live_close(const struct prf_call *call, struct prf_output *output)
{
    /* A section's pages go with the module. A window elsewhere would keep the slot for ever. */
    for (size_t kind = 0; kind < PRF_AREAS; kind++)
        if (output->live.section[kind].data)
            prf_os_map_zeros(output->live.window[kind]);
    prf_offset_drop(output);
    release_slot(call, &output->live);
}
