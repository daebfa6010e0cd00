#include "output/output.h"

struct save {
    struct prf_attempt *attempt;
    struct prf_ledger *ledger;
    struct prf_snapshot now;
    struct prf_tally new_values;
    struct prf_annex annex;
    bool live, has_values, has_annex, is_crowded;
};

/* Finds the counters that the destination has not had. False if there are none. */
static bool find_news(struct save *save)
{
    const struct prf_output *const output = save->attempt->output;
    const struct prf_span scratch = save->attempt->scratch;
    /* A live module's counters are in the file. Only a later reset needs to know them. */
    if (save->live && save->attempt->exiting)
        return false;
    for (;;) {
        const struct prf_snapshot *const baseline = prf_baseline(save->ledger);
        prf_snapshot_scan(&save->now, output->module->area, output->client->binary->image,
                          baseline->area, scratch);
        const enum prf_change change = prf_baseline_compare(
            &save->now, baseline, baseline == &save->ledger->given, output->state->exposed);
        if (change != PRF_CLEARED || save->live)
            return change != PRF_UNCHANGED;
        prf_ledger_forget_areas(save->ledger);
    }
}

/* Puts them in the request, with the values. With no memory, they go straight from the module. */
static void make_request(struct save *save)
{
    struct prf_output *const output = save->attempt->output;
    const struct prf_snapshot *const baseline = prf_baseline(save->ledger);
    struct prf_counts *const counts = &save->attempt->request.counts;
    if (save->now.area[PRF_COUNTER_AREA].data)
        prf_snapshot_freeze(&save->now, !save->ledger->given.copy.data);
    prf_copy(counts->area, save->live ? output->module->area : save->now.area, sizeof counts->area);
    for (size_t kind = 0; save->live && kind < PRF_AREAS; kind++)
        counts->area[kind].data = NULL;
    /* Bytes and bits can be merged twice with no harm. */
    const struct prf_area *const given = &baseline->area[PRF_COUNTER_AREA];
    if (counts->area[PRF_COUNTER_AREA].rule == PRF_ADD_WORDS)
        counts->area[PRF_COUNTER_AREA].less = given->data ? given : NULL;

    prf_tally_free(&save->now.tally);
    prf_tally_free(&save->new_values);
    save->now.value_total = prf_values_total(output->module->values);
    const bool first = !baseline->tally.count && !prf_names_targets(output);
    save->has_values =
        prf_tally_take(&save->now.tally, output->module, prf_file_format(output)) &&
        (first || prf_tally_difference(&save->new_values, &save->now.tally, &baseline->tally));
    counts->tally = !first ? &save->new_values : save->has_values ? &save->now.tally : NULL;
    prf_annex_free(&save->annex);
    save->has_annex = save->has_values && prf_names_targets(output) && !save->is_crowded &&
                      prf_annex_calls(save->attempt->call, output, counts->tally, &save->annex);
}

static void hand_over(struct save *save)
{
    struct prf_attempt *const attempt = save->attempt;
    const struct prf_tally *const tally = attempt->request.counts.tally;
    if (attempt->output->destinations->kind == PRF_STREAM) {
        prf_send_to_stream(attempt, save->has_annex ? &save->annex : NULL);
    } else if (save->live && tally && !tally->count && !save->has_annex) {
        attempt->outcome = prf_stored_unless(0);
    } else {
        while (prf_attempt_next(attempt)) {
            save->is_crowded = prf_is_crowded(attempt);
            if (attempt->ledger_changed || (save->has_annex && save->is_crowded)) {
                find_news(save);
                make_request(save);
            }
            attempt->ledger_changed = false;
            if (prf_attempt_store(attempt) && save->has_annex)
                prf_store_annex(attempt, &save->annex);
        }
    }
}

static void remember(struct save *save)
{
    struct prf_attempt *const attempt = save->attempt;
    struct prf_ledger *const ledger = save->ledger;
    if (ledger->incomplete)
        prf_say(PRF_WARNING,
                "No memory was left to remember what \"%s\" already had; it may now "
                "have some counts twice",
                attempt->name);
    if (!save->has_values && attempt->request.counts.tally && !attempt->outcome.error)
        attempt->outcome.error = ENOMEM;
    const bool absorbed = prf_baseline_absorb(&ledger->given, &save->now);
    ledger->incomplete = !absorbed || !save->has_values;
    attempt->output->live.lacks_baseline = !absorbed;
    attempt->output->state->steered = true;
}

static void report(const struct prf_attempt *attempt, enum prf_occasion occasion)
{
    struct prf_output *const output = attempt->output;
    const int error = attempt->outcome.error;
    /* A destructor is free to close a FILE that has had its profile. */
    const bool is_late = occasion == PRF_AFTER_DESTRUCTORS && output->phase == PRF_EXITING;
    if (output->module->values->lost)
        prf_say(PRF_WARNING, "Unable to track new values: %s", prf_os_error_text(ENOMEM));
    output->module->values->lost = false;
    if (error && error != output->exit_error && !(is_late && output->stream.handle))
        prf_say_write_failed(attempt->name, error);
    if (attempt->exiting)
        output->exit_error = error;
    if (!error && output->options.verbose)
        prf_say(PRF_VERBOSE, "Wrote raw version %u to \"%s\" for \"%s\"",
                (unsigned)prf_file_format(output)->version, attempt->name, prf_module_name(output));
}

struct prf_outcome prf_save(const struct prf_call *call, struct prf_output *output,
                            enum prf_occasion occasion)
{
    struct prf_destination *const destination = prf_current_destination(call, output);
    void *const handle = output->stream.handle;
    if (!handle && !*call->path->text) {
        if (occasion != PRF_BEFORE_DESTRUCTORS)
            prf_say(PRF_ERROR, "Failed to write file : Filename not set");
        return prf_stored_unless(ENOENT);
    }
    const bool repeats = occasion == PRF_AFTER_DESTRUCTORS && output->phase == PRF_EXITING;
    const bool has_moved_away =
        !handle && call->path->shown_at && output->live.state != PRF_ATTACHED;
    if (has_moved_away && !repeats && prf_name_is_adrift(output->name))
        return (struct prf_outcome){PRF_AGAIN, PRF_OUT_OF_REACH, 0};
    /* A FILE may be closed by now. And without a baseline all would be counted again. */
    if ((occasion == PRF_AFTER_DESTRUCTORS && handle && destination->kind == PRF_STREAM) ||
        (repeats && destination->ledger.incomplete))
        return prf_stored_unless(0);
    prf_prepare_destination(call, output);
    /* A program that has rewound its FILE is writing over what it was given before. */
    if (handle && destination->kind == PRF_STREAM &&
        prf_os_stream_position(handle) < destination->stream_position)
        prf_ledger_forget(&destination->ledger);

    struct prf_span scratch = call->scratch;
    struct save *const save = prf_carve(&scratch, sizeof *save);
    struct prf_attempt *const attempt = save->attempt = prf_attempt_begin(call, output, scratch);
    save->ledger = &destination->ledger;
    save->live = output->live.state == PRF_ATTACHED;
    attempt->exiting = occasion != PRF_SNAPSHOT;
    attempt->request.trusted = repeats;
    attempt->outcome = prf_stored_unless(0);
    if (find_news(save) || !repeats ||
        prf_values_total(output->module->values) != prf_baseline(save->ledger)->value_total) {
        attempt->outcome.verdict = PRF_AGAIN;
        make_request(save);
        hand_over(save);
        /* A later step of exit must not give a second file what the first has had. */
        if (attempt->outcome.verdict == PRF_FAILED && has_moved_away && !repeats)
            attempt->outcome = (struct prf_outcome){PRF_AGAIN, PRF_OUT_OF_REACH, 0};
        if (attempt->outcome.verdict == PRF_STORED)
            remember(save);
        if (attempt->outcome.verdict != PRF_AGAIN)
            report(attempt, occasion);
    }
    prf_snapshot_free(&save->now);
    prf_tally_free(&save->new_values);
    prf_annex_free(&save->annex);
    return attempt->outcome;
}
