/* Saves to the current destination the counts that it has not had, and remembers them. */
#include "output/output.h"

struct save {
    struct prf_attempt *attempt;
    struct prf_history *history;
    struct prf_snapshot now;
    struct prf_counts counts; /* what the destination has not had */
    struct prf_value_list new_values;
    struct prf_external_calls external;
    bool live, has_values, has_external, is_over_limit;
};

/* Finds the counters that the destination has not had. False if there are none. */
static bool find_difference(struct save *save)
{
    const struct prf_output *const output = save->attempt->output;
    const struct prf_span scratch = save->attempt->scratch;
    /* A live module's counters are in the file. Only a later reset needs to know them. */
    if (save->live && save->attempt->exiting)
        return false;
    for (;;) {
        const struct prf_snapshot *const baseline = prf_baseline(save->history);
        prf_snapshot_scan(&save->now, output->module->array, output->info->binary->image,
                          baseline->array, scratch);
        const enum prf_change change =
            prf_baseline_compare(&save->now, baseline, baseline == &save->history->saved_here,
                                 output->state->program_may_write);
        if (change != PRF_CLEARED || save->live)
            return change != PRF_UNCHANGED;
        prf_history_forget_arrays(save->history);
    }
}

/* Puts the difference in `counts`. With no memory for a copy, `counts` refers to the module's
 * own arrays. */
static void gather_counts(struct save *save)
{
    struct prf_output *const output = save->attempt->output;
    const struct prf_snapshot *const baseline = prf_baseline(save->history);
    struct prf_counts *const counts = &save->counts;
    if (save->now.array[PRF_COUNTER_ARRAY].data)
        prf_snapshot_freeze(&save->now, !save->history->saved_here.copy.data);
    prf_copy(counts->array, save->live ? output->module->array : save->now.array,
             sizeof counts->array);
    for (size_t kind = 0; save->live && kind < PRF_ARRAYS; kind++)
        counts->array[kind].data = NULL;
    /* Bytes and bits can be merged twice with no harm. */
    const struct prf_array *const saved_here = &baseline->array[PRF_COUNTER_ARRAY];
    if (counts->array[PRF_COUNTER_ARRAY].rule == PRF_ADD_WORDS)
        counts->array[PRF_COUNTER_ARRAY].subtracted = saved_here->data ? saved_here : NULL;

    prf_value_list_free(&save->now.value_list);
    prf_value_list_free(&save->new_values);
    save->now.value_total = prf_values_total(output->module->values);
    const bool first = !baseline->value_list.count && !prf_names_targets(output);
    save->has_values =
        prf_value_list_take(&save->now.value_list, output->module, prf_file_format(output)) &&
        (first || prf_value_list_difference(&save->new_values, &save->now.value_list,
                                            &baseline->value_list));
    counts->value_list = !first             ? &save->new_values
                         : save->has_values ? &save->now.value_list
                                            : NULL;
    prf_external_calls_free(&save->external);
    save->has_external =
        save->has_values && prf_names_targets(output) && !save->is_over_limit &&
        prf_split_external_calls(save->attempt->call, output, &save->new_values, &save->external);
}

static void deliver(struct save *save)
{
    struct prf_attempt *const attempt = save->attempt;
    const struct prf_value_list *const values = save->counts.value_list;
    if (attempt->output->destinations->kind == PRF_STREAM) {
        prf_send_to_stream(attempt, &save->counts, save->has_external ? &save->external : NULL);
    } else if (save->live && values && !values->count && !save->has_external) {
        attempt->outcome = prf_stored_unless(0);
    } else {
        while (prf_attempt_next(attempt)) {
            save->is_over_limit = prf_external_calls_over_limit(attempt);
            if (attempt->history_changed || (save->has_external && save->is_over_limit)) {
                find_difference(save);
                gather_counts(save);
            }
            attempt->history_changed = false;
            if (prf_attempt_store(attempt, &save->counts, NULL) && save->has_external)
                prf_store_external_calls(attempt, &save->external);
        }
    }
}

static void remember(struct save *save)
{
    struct prf_attempt *const attempt = save->attempt;
    struct prf_history *const history = save->history;
    if (history->incomplete)
        prf_say(PRF_WARNING,
                "No memory was left to remember what \"%s\" already had; it may now "
                "have some counts twice",
                attempt->name);
    if (!save->has_values && save->counts.value_list && !attempt->outcome.error)
        attempt->outcome.error = ENOMEM;
    const bool absorbed = prf_baseline_absorb(&history->saved_here, &save->now);
    history->incomplete = !absorbed || !save->has_values;
    history->lacks_counters = !absorbed;
}

static void report(const struct prf_attempt *attempt)
{
    struct prf_output *const output = attempt->output;
    const int error = attempt->outcome.error;
    if (output->module->values->lost)
        prf_say(PRF_WARNING, "Unable to track new values: %s", prf_os_error_text(ENOMEM));
    output->module->values->lost = false;
    /* A destructor is free to close a FILE that has had its profile. */
    if (error && error != output->exit_error &&
        !(attempt->after_exit_save && output->stream.handle))
        prf_say_write_failed(attempt->name, error);
    if (attempt->exiting)
        output->exit_error = error;
    if (!error && output->options.verbose)
        prf_say(PRF_VERBOSE, "Wrote raw version %u to \"%s\" for \"%s\"",
                (unsigned)prf_file_format(output)->version, attempt->name, prf_module_name(output));
}

/* Whether the directory that a relative name was set in is gone, as after a chroot, while the
 * working directory exists. */
PRF_OWN_FRAME static bool directory_is_gone(const struct prf_name *name)
{
    struct prf_file_info info;
    return prf_os_path_info(name->directory, true, &info).answer == PRF_ABSENT &&
           !prf_os_path_info(".", true, &info).error && info.names;
}

struct prf_outcome prf_save(const struct prf_call *call, struct prf_output *output,
                            enum prf_save_reason when)
{
    struct prf_path *const path = call->path;
    struct prf_destination *const destination = prf_current_destination(call, output, path);
    void *const handle = output->stream.handle;
    if (!handle && !*path->text) {
        if (when != PRF_BEFORE_DESTRUCTORS)
            prf_say(PRF_ERROR, "Failed to write file : Filename not set");
        return prf_stored_unless(ENOENT);
    }
    const bool is_second_step = when == PRF_AFTER_DESTRUCTORS && output->phase == PRF_EXITING;
    const bool has_moved_away = !handle && path->shown_at && output->live.state != PRF_ATTACHED;
    if (has_moved_away && !is_second_step && directory_is_gone(output->name))
        return (struct prf_outcome){PRF_AGAIN, PRF_OUT_OF_REACH, 0};
    /* A FILE may be closed by now. And without a baseline all would be counted again. */
    if ((when == PRF_AFTER_DESTRUCTORS && handle && destination->kind == PRF_STREAM) ||
        (is_second_step && destination->history.incomplete))
        return prf_stored_unless(0);
    prf_prepare_destination(call, output, path);
    /* A program that has rewound its FILE is writing over what it was given before. */
    if (handle && destination->kind == PRF_STREAM &&
        prf_os_stream_position(handle) < destination->stream_position)
        prf_history_forget(&destination->history);

    struct prf_span scratch = call->scratch;
    struct save *const save = prf_scratch_take(&scratch, sizeof *save);
    struct prf_attempt *const attempt = save->attempt =
        prf_attempt_begin(call, output, path, scratch);
    save->history = &destination->history;
    save->live = output->live.state == PRF_ATTACHED;
    attempt->exiting = when != PRF_SNAPSHOT;
    attempt->after_exit_save = is_second_step;
    attempt->outcome = prf_stored_unless(0);
    if (find_difference(save) || !is_second_step ||
        prf_values_total(output->module->values) != prf_baseline(save->history)->value_total) {
        attempt->outcome.verdict = PRF_AGAIN;
        gather_counts(save);
        deliver(save);
        /* A later step of exit must not give a second file what the first has had. */
        if (attempt->outcome.verdict == PRF_FAILED && has_moved_away && !is_second_step)
            attempt->outcome = (struct prf_outcome){PRF_AGAIN, PRF_OUT_OF_REACH, 0};
        if (attempt->outcome.verdict == PRF_STORED)
            remember(save);
        if (attempt->outcome.verdict != PRF_AGAIN)
            report(attempt);
    }
    prf_snapshot_free(&save->now);
    prf_value_list_free(&save->new_values);
    prf_external_calls_free(&save->external);
    return attempt->outcome;
}
