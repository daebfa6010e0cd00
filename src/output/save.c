#include "output/save.h"

#include "output/delivery.h"
#include "output/destination.h"
#include "output/live.h"
#include "output/message.h"
#include "output/window.h"

/* The first step of exit copies the counters that ran. Past this size it is skipped instead. */
enum { MAX_COPY_AT_EXIT = 2 * 1024 * 1024 };

/* A FILE may be closed by a destructor, and a pipe's reader takes our close for the end. */
static bool is_postponed(const struct prf_output *output, const struct prf_destination *destination,
                         const struct prf_snapshot *now)
{
    if (output->stream.handle && !output->stream.merges)
        return false;
    return destination->is_device || prf_snapshot_weight(now) > MAX_COPY_AT_EXIT;
}

static bool has_news(const struct prf_output *output, const struct prf_destination *destination,
                     const struct prf_snapshot *now)
{
    return destination->writer != prf_os_process_id() ||
           prf_snapshot_differs(now, &destination->baseline) ||
           prf_values_total(output->module->values) != destination->baseline.value_total;
}

static int deliver(struct prf_output *output, struct prf_delivery *delivery,
                   const struct prf_snapshot *now)
{
    struct prf_counts all = now->counts, news;
    int error = prf_snapshot_since(now, &delivery->destination->baseline, &news);
    /* Live counters are in the file already. Only values have to go there. */
    for (size_t kind = 0; output->live.attached && kind < PRF_AREAS; kind++)
        all.area[kind].data = news.area[kind].data = NULL;
    delivery->all = &all;
    delivery->news = &news;
    delivery->stored = !error && output->live.attached && !news.tally.count;
    if (!error && !delivery->stored)
        error = prf_deliver(output, delivery);
    delivery->all = delivery->news = NULL;
    prf_tally_free(&news.tally);
    return error;
}

/* Makes `now` the baseline, leaving the old one in its place. */
static void remember(struct prf_snapshot *baseline, struct prf_snapshot *now)
{
    const struct prf_snapshot old = *baseline;
    if (now->copy.data) {
        *baseline = *now;
        *now = old;
        return;
    }
    baseline->counts.tally = now->counts.tally;
    baseline->value_total = now->value_total;
    now->counts.tally = old.counts.tally;
}

static int save_snapshot(struct prf_output *output, struct prf_delivery *delivery,
                         enum prf_occasion occasion, struct prf_snapshot *now)
{
    const bool live = output->live.attached;
    if (!live || !delivery->exiting)
        prf_snapshot_scan(now, output->module, output->client->binary->image);
    if (occasion == PRF_BEFORE_DESTRUCTORS && is_postponed(output, delivery->destination, now))
        return 0;
    if (delivery->repeated && !has_news(output, delivery->destination, now))
        return 0;

    /* A live reset needs to know what was saved, even after the last snapshot. */
    const bool needs_baseline =
        live ? !delivery->exiting : occasion == PRF_SNAPSHOT || occasion == PRF_BEFORE_DESTRUCTORS;
    int error = needs_baseline ? prf_snapshot_freeze(now) : 0;
    if (error && occasion == PRF_BEFORE_DESTRUCTORS)
        return 0;
    if (!error)
        error = prf_snapshot_add_values(now, output->module, delivery->format);
    if (!error)
        error = deliver(output, delivery, now);
    if (delivery->stored)
        remember(&delivery->destination->baseline, now);
    return error;
}

static int report(struct prf_output *output, const struct prf_delivery *delivery, int error)
{
    if (output->module->values->lost)
        prf_say(PRF_WARNING, "Unable to track new values: %s", prf_os_error_text(ENOMEM));
    output->module->values->lost = false;
    if (error && error != output->exit_error)
        prf_say_write_failed(delivery->name, error);
    if (delivery->exiting)
        output->exit_error = error;
    if (!error && delivery->stored && output->options.verbose)
        prf_say(PRF_NOTE, "Wrote raw version %u to \"%s\"", (unsigned)delivery->format->version,
                delivery->name);
    return error ? -1 : 0;
}

static bool pool_can_vouch(struct prf_output *output)
{
    struct prf_file_info pool;
    if (!prf_is_ordinary_pool(output))
        return false;
    const uint64_t alternative = prf_current_destination(output, false)->alternative;
    return !prf_os_path_info(prf_destination_path(alternative)->text, &pool) && pool.size;
}

static int save(struct prf_output *output, enum prf_occasion occasion, bool *again)
{
    if (output->module->unverified && !pool_can_vouch(output))
        prf_recognise(output->client->binary);
    if (output->state->status) {
        if (occasion != PRF_BEFORE_DESTRUCTORS)
            prf_hosted_report(output->client->binary, output->state->status);
        return -1;
    }
    const bool plain_stream = output->stream.handle && !output->stream.merges;
    if (!prf_has_profile(output) || (occasion == PRF_AFTER_DESTRUCTORS && plain_stream))
        return 0;
    const bool exiting = occasion >= PRF_BEFORE_DESTRUCTORS;
    const bool was_live = output->live.attached;
    prf_gather_unbiased(output);
    prf_live_check_file(output);
    if (was_live && !output->live.attached && !exiting)
        prf_live_attach(output);

    struct prf_destination *const destination = prf_current_destination(output, true);
    struct prf_delivery delivery = {
        .destination = destination,
        .format = output->live.attached ? output->live.format : prf_file_format(output),
        .exiting = exiting,
        .repeated = occasion == PRF_AFTER_DESTRUCTORS && output->saved_at_exit,
        .name = prf_path_expansion(&prf_workspace.path)};
    if (!output->stream.handle && !*prf_workspace.path.text) {
        if (occasion != PRF_BEFORE_DESTRUCTORS)
            prf_say(PRF_ERROR, "Failed to write file : Filename not set");
        return -1;
    }
    struct prf_snapshot now = {.counts = prf_blank_counts(output->module)};
    const int error = save_snapshot(output, &delivery, occasion, &now);
    prf_snapshot_free(&now);
    if (error && !delivery.stored && output->module->unverified) {
        prf_recognise(output->client->binary);
        *again = true;
        return -1;
    }
    output->saved_at_exit = occasion == PRF_BEFORE_DESTRUCTORS && delivery.stored;
    output->dumped |= occasion == PRF_LAST_SNAPSHOT && delivery.stored;
    *again = delivery.displaced_live_file;
    return report(output, &delivery, error);
}

int prf_save(struct prf_output *output, enum prf_occasion occasion)
{
    bool again = false;
    const int result = save(output, occasion, &again);
    /* This time the module is verified, or its live file is seen to be gone. */
    return again ? save(output, occasion, &again) : result;
}
