#include "output/delivery.h"

#include "output/destination.h"
#include "output/message.h"
#include "output/run.h"
#include "output/seal.h"
#include "output/stream.h"

enum { MAX_ATTEMPTS = 128 };

static bool wrote_last(const struct prf_destination *destination, const struct prf_opened *opened)
{
    return destination->writer == prf_os_process_id() &&
           prf_same_file(destination->file, opened->info.id);
}

static int deposit_under_seal(struct prf_deposit *deposit, const struct prf_opened *opened)
{
    struct prf_seal seal;
    const bool held = prf_seal_read(&seal, deposit->module, opened);
    if (held)
        deposit->sealed_at = (size_t)seal.profile_at;
    const int error = prf_deposit(deposit, opened);
    /* The second step of exit compares nothing, so it can only keep a seal, not make one. */
    if (!error && deposit->stored && (held || !deposit->known_is_checked))
        prf_seal_write(&seal, deposit->profile_at, &opened->file);
    return error;
}

static int deposit_in(struct prf_output *output, struct prf_delivery *delivery,
                      const struct prf_opened *opened, uint64_t alternative,
                      enum prf_refusal *refusal)
{
    struct prf_destination *const destination = delivery->destination;
    const bool moved = destination->writer && alternative != destination->alternative;
    const bool lost = !opened->info.size && !moved && !destination->scattered;
    const uint32_t limit = output->module->values->limit;
    struct prf_deposit deposit = {
        .module = output->module,
        .format = delivery->format,
        .counts = lost ? delivery->all : delivery->news,
        .scratch = prf_scratch(),
        .value_limit = limit ? limit : PRF_MAX_SITE_VALUES,
        .page_size = delivery->use_slot ? prf_os_page_size() : 0,
        .known_at = wrote_last(destination, opened) ? destination->profile_at : PRF_NOWHERE,
        .sealed_at = PRF_NOWHERE,
        .known_is_checked = delivery->repeated,
        .pool = output->stream.handle || output->name->pool,
        .exclusive = output->stream.handle != NULL,
        .sparse = output->options.sparse,
        .may_map = output->may_map || delivery->use_slot};
    const bool seals = prf_is_ordinary_pool(output) && prf_is_worth_sealing(output->module);
    int error = seals ? deposit_under_seal(&deposit, opened) : prf_deposit(&deposit, opened);
    *refusal = deposit.refusal;
    if (!deposit.could_map && output->options.verbose)
        prf_say(PRF_NOTE, "could not use mmap; using fread instead");
    if (!deposit.stored)
        return error;

    delivery->stored = true;
    destination->scattered |= moved;
    destination->alternative = alternative;
    destination->writer = prf_os_process_id();
    destination->file = opened->info.id;
    if (deposit.appended || !prf_is_temporal(output->module))
        destination->profile_at = deposit.profile_at;
    /* A library may only be closing, and its next load belongs to the same run. */
    if (delivery->exiting && destination->signer == destination->writer &&
        prf_os_is_main_program(output->client->binary->image)) {
        prf_os_unsign(&opened->file);
        destination->signer = 0;
    }
    if (!error && delivery->use_slot)
        error = delivery->use_slot(output, delivery, &deposit, opened);
    return error;
}

static const char *explain(enum prf_refusal refusal)
{
    switch (refusal) {
    case PRF_FILE_OF_OTHER_VERSION:
        return "it holds a profile of another raw version";
    case PRF_FILE_OF_OTHER_TRACE:
        return "it holds another run's trace";
    case PRF_FILE_OF_OTHER_MODULE:
        return "it holds the profile of another module";
    default:
        return "it is damaged, or is not a profile";
    }
}

static int deliver_to_file_object(struct prf_output *output, struct prf_delivery *delivery)
{
    struct prf_opened opened = {0};
    enum prf_refusal refusal = PRF_ACCEPTED;
    /* The program may have closed the stream, and used its descriptor for something else. */
    int error =
        prf_os_file_info(&(struct prf_file){.descriptor = output->stream.descriptor}, &opened.info);
    if (error || !prf_same_file(opened.info.id, output->stream.file))
        return error ? error : EBADF;
    prf_os_borrow(output->stream.descriptor, &opened.file);
    error = prf_lock_for_writing(&opened);
    if (!error || error == ENOLCK)
        error = deposit_in(output, delivery, &opened, 0, &refusal);
    prf_unlock_and_close(&opened);
    if (refusal == PRF_FILE_OF_OTHER_TRACE)
        prf_hosted_report(output->client->binary, LIBPROFILE_TEMPORAL);
    else if (refusal && !output->exit_error)
        prf_say(PRF_WARNING,
                "Unable to merge profile data: source profile file is not compatible: %s",
                explain(refusal));
    return refusal ? EINVAL : error;
}

/* What an attempt on one file came to. */
struct attempt {
    int error;
    bool again;         /* the name now stands for a new file */
    const char *excuse; /* if set, why to turn to another file */
    bool temporal;
};

static struct attempt use_file(struct prf_output *output, struct prf_delivery *delivery,
                               const struct prf_path *path, struct prf_opened *opened,
                               uint64_t alternative)
{
    struct prf_destination *const destination = delivery->destination;
    int error = prf_lock_for_writing(opened);
    if (error == ETIMEDOUT)
        return (struct attempt){.excuse = "its lock is not being released"};
    /* Without locks, a file is safe only for the process that made it. */
    if (error == ENOLCK && !opened->created && !wrote_last(destination, opened))
        return (struct attempt){.excuse = "its file system has no locks"};
    if (error && error != ENOLCK)
        return (struct attempt){.error = error};
    if (opened->info.unlinked)
        return (struct attempt){.again = true};

    enum prf_refusal refusal = PRF_ACCEPTED;
    error = deposit_in(output, delivery, opened, alternative, &refusal);
    if (refusal == PRF_FILE_DAMAGED && !prf_set_aside(path, opened, &prf_workspace.spare_path)) {
        delivery->displaced_live_file = output->live.attached && !delivery->use_slot;
        return (struct attempt){.again = !delivery->displaced_live_file};
    }
    if (refusal)
        return (struct attempt){.excuse = explain(refusal),
                                .temporal = refusal == PRF_FILE_OF_OTHER_TRACE};
    if (!delivery->stored && opened->created && !opened->info.size)
        prf_os_remove(path->text);
    else if (destination->joined && !alternative && !delivery->exiting)
        prf_run_stay(destination, opened);
    return (struct attempt){.error = error};
}

static struct attempt try_file(struct prf_output *output, struct prf_delivery *delivery,
                               uint64_t alternative)
{
    struct prf_path *const path = prf_destination_path(alternative);
    struct prf_opened opened;
    delivery->name = prf_path_expansion(path);
    const int error = prf_open_or_create(path, output->directory_mode, &opened);
    if (error == EACCES && !prf_os_path_info(path->text, &opened.info))
        return (struct attempt){.excuse = "it is not ours to write"};
    if (error)
        return (struct attempt){.error = error};
    struct attempt attempt = use_file(output, delivery, path, &opened, alternative);
    const int close_error = prf_unlock_and_close(&opened);
    if (!attempt.error)
        attempt.error = close_error;
    return attempt;
}

static int deliver_to_name(struct prf_output *output, struct prf_delivery *delivery)
{
    uint64_t alternative = delivery->destination->alternative;
    struct attempt attempt = {0}, first_refusal = {0};
    for (size_t attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
        attempt = try_file(output, delivery, alternative);
        if (!attempt.excuse && !attempt.again)
            break;
        if (!first_refusal.excuse)
            first_refusal = attempt;
        if (attempt.excuse)
            alternative = prf_next_sibling(alternative);
        attempt.error = EAGAIN;
    }
    if (first_refusal.temporal && delivery->stored)
        prf_say(PRF_WARNING,
                "Temporal profiles do not support profile merging at runtime; wrote \"%s\"",
                delivery->name);
    else if (first_refusal.excuse && delivery->stored)
        prf_say(PRF_WARNING, "Cannot use \"%s\", as %s; wrote \"%s\"",
                prf_path_expansion(&prf_workspace.path), first_refusal.excuse, delivery->name);
    return attempt.error;
}

int prf_deliver(struct prf_output *output, struct prf_delivery *delivery)
{
    const struct prf_stream *const stream = &output->stream;
    delivery->name = stream->handle ? "(file object)" : prf_path_expansion(&prf_workspace.path);
    if (stream->handle && stream->merges)
        return deliver_to_file_object(output, delivery);
    if (stream->handle || delivery->destination->is_device)
        return delivery->use_slot ? ENODEV : prf_deliver_to_stream(output, delivery);
    return deliver_to_name(output, delivery);
}
