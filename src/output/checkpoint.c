/* Writes what all modules have counted since the last checkpoint to one small file. */
#include "output/output.h"

enum step {
    CHOOSE_VERSION,
    MEASURE,
    WRITE,
    WRITE_ANYWAY, /* nothing ran, and an empty file is no profile */
    ADVANCE
};

/* Why the module's counts cannot be told apart by interval, or NULL. */
static const char *obstacle_in(const struct prf_module *module)
{
    if (module->array[PRF_BITMAP_ARRAY].size)
        return "MC/DC bits cannot be subtracted";
    if (module->array[PRF_COUNTER_ARRAY].rule != PRF_ADD_WORDS)
        return "one-byte counters cannot be subtracted";
    if (prf_is_temporal(module))
        return "first-call orders cannot be subtracted";
    return module->records.count ? NULL : "a correlated module has no records to choose from";
}

static void write_difference(struct prf_output *output, struct prf_checkpoint *checkpoint,
                             struct prf_span scratch)
{
    struct prf_write_plan *const plan = prf_scratch_take(&scratch, sizeof *plan);
    struct prf_subset *const ran = &output->interval.functions;
    prf_subset_expect_many(ran, output->module);
    if (!prf_subset_that_ran(ran, output->module, output->interval.gains.array)) {
        checkpoint->error = ENOMEM;
        return;
    }
    prf_write_plan_init(plan, output->module, prf_format_of(checkpoint->version));
    plan->array = output->interval.gains.array;
    plan->value_list = &output->interval.gains.value_list;
    plan->subset = ran;
    plan->names = prf_trim_names(&output->name_index, output->module, ran, &output->trimmed);
    checkpoint->error =
        prf_append(&(struct prf_file){.descriptor = checkpoint->descriptor},
                   (struct prf_file_end){.size = (size_t)checkpoint->size}, plan, scratch);
    checkpoint->size = plan->start + plan->size;
}

static const char *measure(const struct prf_call *call, struct prf_output *output, uint32_t version)
{
    const struct prf_format *const format = prf_format_of(version);
    if (!format || !prf_module_converts_to(output->module, format))
        return "its profile cannot be put in the raw version of the others";
    prf_gather_counts(output);
    prf_live_notice_clearing(call, output);
    struct prf_interval *const interval = &output->interval;
    prf_value_list_free(&interval->values_now);
    prf_value_list_free(&interval->gains.value_list);
    const bool measured =
        prf_baseline_subtract(&interval->gains, &output->module->array[PRF_COUNTER_ARRAY],
                              &interval->start, output->state->program_may_write) &&
        prf_value_list_take(&interval->values_now, output->module, format) &&
        prf_value_list_difference(&interval->gains.value_list, &interval->values_now,
                                  &interval->start.value_list);
    return measured ? NULL : prf_os_error_text(ENOMEM);
}

void prf_checkpoint_step(const struct prf_call *call, struct prf_output *output,
                         struct prf_checkpoint *checkpoint)
{
    const enum libprofile_status status = prf_recognise(output->info->binary)->status;
    if (checkpoint->obstacle || checkpoint->error || (!status && !prf_has_counters(output)))
        return;
    if (checkpoint->step == CHOOSE_VERSION) {
        checkpoint->obstacle = status ? prf_status_text(status) : obstacle_in(output->module);
        checkpoint->version =
            (uint32_t)prf_max(checkpoint->version, prf_file_format(output)->version);
    } else if (checkpoint->step == MEASURE) {
        checkpoint->obstacle = measure(call, output, checkpoint->version);
    } else if (checkpoint->step == ADVANCE) {
        struct prf_interval *const interval = &output->interval;
        const struct prf_value_list old = interval->start.value_list;
        prf_baseline_advance(&interval->start, &interval->gains);
        interval->start.value_list = interval->values_now;
        interval->values_now = old;
    } else if (checkpoint->step == WRITE ? output->interval.gains.used != 0 : !checkpoint->size) {
        write_difference(output, checkpoint, call->scratch);
    }
    if (checkpoint->obstacle)
        checkpoint->module = prf_module_name(output);
}

static void take_step(const struct prf_call *call, struct prf_checkpoint *checkpoint,
                      enum step step)
{
    checkpoint->step = step;
    prf_broadcast(call, (struct prf_order){PRF_CHECKPOINT, .checkpoint = checkpoint});
}

/* Emptying the run's own profile would lose its counts, and a live file's would bring SIGBUS. */
static int empty_unless_in_use(const struct prf_call *call, struct prf_opened *opened,
                               struct prf_file_id own)
{
    const int error = opened->created ? 0 : prf_examine(opened);
    if (error || opened->created || !opened->info.regular)
        return error;
    opened->patience = 1; /* second, for the lock */
    if (prf_same_file(opened->info.id, own) || prf_lock(opened, PRF_EXCLUSIVE) == PRF_STUCK ||
        prf_examine(opened) || prf_has_live_slot(call, opened))
        return EBUSY;
    return prf_os_resize(&opened->file, 0);
}

static void write_file(const struct prf_call *call, struct prf_output *output,
                       struct prf_checkpoint *checkpoint, const char *path)
{
    struct prf_opened opened;
    struct prf_file_info own = {0};
    prf_os_path_info(prf_current_path(call, output, call->path)->text, true, &own);
    struct prf_text text = prf_text_in(call->path->text, sizeof call->path->text);
    prf_text_add(&text, path);
    call->path->too_long = text.overflowed;
    if ((checkpoint->error =
             prf_open_plain(call, call->path, output->directory_mode, &opened).error))
        return;
    checkpoint->descriptor = opened.file.descriptor;
    if (!(checkpoint->error = empty_unless_in_use(call, &opened, own.id))) {
        take_step(call, checkpoint, WRITE);
        if (!checkpoint->size)
            take_step(call, checkpoint, WRITE_ANYWAY);
        /* The next checkpoint will have these counts. */
        if (checkpoint->error)
            prf_os_resize(&opened.file, 0);
    }
    checkpoint->error = prf_close(&opened, checkpoint->error);
}

int prf_make_checkpoint(const struct prf_call *call, struct prf_output *output, const char *path)
{
    struct prf_checkpoint checkpoint = {0};
    take_step(call, &checkpoint, CHOOSE_VERSION);
    take_step(call, &checkpoint, MEASURE);
    if (path && !checkpoint.obstacle)
        write_file(call, output, &checkpoint, path);
    if (checkpoint.obstacle)
        prf_say(PRF_ERROR, "Cannot make a checkpoint of \"%s\": %s", checkpoint.module,
                checkpoint.obstacle);
    else if (checkpoint.error)
        prf_say_write_failed(path, checkpoint.error);
    else
        take_step(call, &checkpoint, ADVANCE);
    return checkpoint.obstacle || checkpoint.error ? -1 : 0;
}
