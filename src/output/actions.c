/* Carries out writes, dumps, resets and renames for a module, whichever module asked for them. */
#include "output/output.h"

void prf_prepare_output(const struct prf_call *call, struct prf_output *output,
                        const struct prf_name *old_name)
{
    output->exit_sum = 0;
    if (!prf_is_ordinary_pool(output))
        prf_recognise(output->info->binary);
    if (!prf_has_profile(output))
        return;
    struct prf_destination *const old = output->destinations;
    struct prf_destination *const destination = prf_current_destination(call, output, call->path);
    if (destination != output->live.destination)
        prf_live_detach(call, output, PRF_LEAVING);
    /* After a dump nothing more is written, so no file or directory is to be touched. */
    if (!(output->named_by_program && prf_is_dumped(output->info->binary)))
        prf_prepare_destination(call, output, call->path);
    if (destination->kind == PRF_POOL)
        prf_make_parents(call->path->text, output->directory_mode);
    if (old && old != destination && old_name)
        prf_leave_destination(call, output, old, old_name);
    if (output->live.state == PRF_WANTED && prf_has_counters(output))
        prf_live_attach(call, output);
    if (output->live.state != PRF_OFF)
        prf_watch_forks();
}

/* A number that changes whenever the module counts anything, or zero if none is cheap to get. */
static uint64_t sum_of_counts(const struct prf_output *output)
{
    enum { LARGEST = 32 * 1024 };
    const struct prf_module *const module = output->module;
    const struct prf_array *const counters = &module->array[PRF_COUNTER_ARRAY];
    if (counters->rule != PRF_ADD_WORDS || counters->size > LARGEST || counters->gap.size ||
        module->array[PRF_BITMAP_ARRAY].size || output->state->program_may_write ||
        output->live.state != PRF_OFF || output->state->tell_threads)
        return 0;
    return 1 + prf_sum(counters->data, counters->size) + prf_values_total(module->values);
}

bool prf_is_unchanged_since_exit(const struct prf_output *output)
{
    return output->exit_sum && output->exit_sum == sum_of_counts(output);
}

int prf_save_module(const struct prf_call *call, struct prf_output *output,
                    enum prf_save_reason when, bool dumps)
{
    struct prf_binary *const binary = output->info->binary;
    struct prf_outcome outcome = {PRF_AGAIN, PRF_NO_REASON, 0};
    /* Taken first, so that what other threads count during the save shows as a change. */
    const uint64_t sum = when == PRF_BEFORE_DESTRUCTORS ? sum_of_counts(output) : 0;
    /* At exit, what live threads have counted is in the file, and can stay where it is. */
    if (when == PRF_SNAPSHOT || output->live.state != PRF_ATTACHED)
        prf_gather_counts(output);
    /* prf_save has three reasons to ask for another round, and each can come once. */
    for (int round = 0; outcome.verdict == PRF_AGAIN && round < 4; round++) {
        if (outcome.reason == PRF_OUT_OF_REACH)
            output->name->directory = ""; /* follow the working directory, as stock does */
        if (outcome.reason == PRF_ONLY_SAMPLED || !prf_is_ordinary_pool(output))
            prf_recognise(binary);
        if (output->state->status && when != PRF_BEFORE_DESTRUCTORS)
            prf_report_status(binary, output->state->status);
        if (!prf_has_profile(output))
            return output->state->status ? -1 : 0;
        if (outcome.reason == PRF_SLOT_LOST || !prf_live_check(call, output)) {
            prf_live_detach(call, output,
                            outcome.reason == PRF_SLOT_LOST ? PRF_SLOT_GONE : PRF_FILE_GONE);
            if (output->live.state == PRF_ATTACHED) {
                if (when != PRF_BEFORE_DESTRUCTORS)
                    prf_say_write_failed(output->name->pattern, ENOMEM);
                return -1;
            }
            if (when == PRF_SNAPSHOT)
                prf_live_attach(call, output);
        }
        outcome = prf_save(call, output, when);
    }
    if (outcome.verdict == PRF_STORED && when == PRF_BEFORE_DESTRUCTORS) {
        output->phase = PRF_EXITING;
        output->exit_sum = sum;
    }
    if (outcome.verdict == PRF_STORED && dumps)
        prf_mark_dumped(binary, true);
    return outcome.verdict == PRF_STORED && !outcome.error ? 0 : -1;
}

static void reset(const struct prf_call *call, struct prf_output *output)
{
    output->exit_sum = 0;
    if (output->live.state == PRF_ATTACHED) {
        if (!prf_live_reset(call, output))
            return;
        prf_values_clear(output->module->values);
        prf_mark_dumped(output->info->binary, false);
    } else {
        prf_gather_counts(output);
        prf_reset_state(prf_recognise(output->info->binary));
    }
    prf_forget_baselines(output);
    prf_interval_free(&output->interval);
}

int prf_perform(const struct prf_call *call, struct prf_output *output, struct prf_order order)
{
    const enum prf_action action = order.action;
    const struct prf_name *const old_name = output->name;
    if ((action == PRF_WRITE || action == PRF_DUMP) && prf_is_dumped(output->info->binary)) {
        prf_say(PRF_NOTE, "Profile data not written to file: already written.");
    } else if (action == PRF_WRITE || action == PRF_DUMP) {
        return prf_save_module(call, output, PRF_SNAPSHOT, action == PRF_DUMP);
    } else if (action == PRF_RESET) {
        reset(call, output);
    } else if (action == PRF_RENAME && order.name && !*order.name &&
               output->live.state == PRF_ATTACHED) {
        prf_say(PRF_WARNING, "An empty file name is ignored in live mode");
    } else if (action == PRF_RENAME && prf_live_can_leave(output)) {
        output->named_by_program = true;
        prf_rename(call, output, order.name);
        prf_prepare_output(call, output, old_name);
    } else if (action == PRF_FORKING) {
        prf_live_forking(call, output);
    } else if (action == PRF_FORKED) {
        prf_live_forked(call, output);
    }
    return 0;
}

/* __llvm_profile_reset_counters skips the lock unless it has baselines, a slot or other modules to
 * deal with. */
static void note_whether_reset_needs_lock(const struct prf_output *output)
{
    bool needs = output->options.whole_process || output->live.state != PRF_OFF ||
                 output->interval.start.copy.data;
    for (const struct prf_destination *each = output->destinations; each && !needs;
         each = each->next)
        needs = each->history.incomplete || !prf_snapshot_is_empty(prf_baseline(&each->history));
    output->state->reset_needs_lock = needs;
}

static void end_call(const struct prf_call *call, const struct prf_output *output)
{
    note_whether_reset_needs_lock(output);
    prf_tell_threads(output->state, PRF_CALL_ENDS, call);
}

static int act(const struct prf_call *call, struct prf_listed_module *listed,
               struct prf_order order)
{
    struct prf_output *const output = (struct prf_output *)listed;
    int result = 0;
    prf_follow_call(call);
    if (order.action == PRF_CHECKPOINT)
        prf_checkpoint_step(call, output, order.checkpoint);
    else if (order.action == PRF_IDENTIFY)
        prf_identify(output, order.identity);
    else if (order.action == PRF_UNLOADING)
        prf_keep_targets_in(call, output, order.leaving);
    else
        result = prf_perform(call, output, order);
    end_call(call, output);
    return result;
}

struct prf_output *prf_enter_output(const struct prf_module_info *info, struct prf_entry *entry,
                                    enum prf_purpose purpose)
{
    struct prf_output *const output = prf_output_of(info->binary);
    if (output->phase == PRF_CLOSED || !prf_enter(entry, purpose))
        return NULL;
    prf_open_output(entry->call.process, info, act);
    const uint32_t phase = PRF_LOAD(&output->phase);
    if (phase != PRF_CLOSED && phase != PRF_OPENING)
        return output;
    prf_leave(entry);
    return NULL;
}

void prf_leave_output(struct prf_output *output, const struct prf_entry *entry)
{
    end_call(&entry->call, output);
    prf_leave(entry);
}

/* With no options there is nothing to block signals for, which saves five system calls. */
void prf_open_output_early(const struct prf_module_info *info)
{
    struct prf_process *const process = prf_find_process();
    if (process && !prf_has_options(process, info)) {
        prf_open_output(process, info, act);
        return;
    }
    PRF_WITH_OUTPUT (info, PRF_NOT_SAVING) {
    }
}
