/* Opens and locks the current destination's file, and turns to its siblings if that cannot be used.
 * Callers loop: while (prf_attempt_next(attempt)) prf_attempt_store(attempt, counts, NULL); */
#include "output/output.h"

enum { MAX_ATTEMPTS = 128 };

#define INCOMPATIBLE "Unable to merge profile data: source profile file is not compatible: "

static const char *explain(enum prf_reason reason)
{
    return reason == PRF_FILE_DAMAGED    ? "it is damaged, or is not a profile"
           : reason == PRF_OTHER_VERSION ? "it holds a profile of another raw version"
           : reason == PRF_OTHER_MODULE  ? "it holds the profile of another module"
           : reason == PRF_OTHER_TRACE   ? "it holds another temporal trace"
           : reason == PRF_LOCK_STUCK    ? "its lock is not being released"
           : reason == PRF_NO_LOCKS      ? "its file system has no locks"
                                         : "it is not ours to write";
}

static struct prf_outcome because(enum prf_verdict verdict, enum prf_reason reason)
{
    return (struct prf_outcome){verdict, reason, 0};
}

struct prf_file_id prf_root_directory(void)
{
    struct prf_file_info root = {0};
    prf_os_path_info("/", true, &root);
    return root.id;
}

struct prf_attempt *prf_attempt_begin(const struct prf_call *call, struct prf_output *output,
                                      struct prf_path *path, struct prf_span scratch)
{
    struct prf_attempt *const attempt = prf_scratch_take(&scratch, sizeof *attempt);
    attempt->call = call;
    attempt->output = output;
    attempt->scratch = scratch;
    attempt->first = path;
    attempt->sibling = output->destinations->sibling;
    attempt->name = output->stream.handle ? "(file object)" : prf_path_shown(path);
    attempt->outcome.verdict = PRF_AGAIN;
    return attempt;
}

PRF_OWN_FRAME static struct prf_outcome open_file(struct prf_attempt *attempt)
{
    const struct prf_call *const call = attempt->call;
    const struct prf_output *const output = attempt->output;
    struct prf_opened *const opened = &attempt->opened;
    if (output->stream.handle)
        return prf_stored_unless(
            prf_open_borrowed(call, output->stream.descriptor, output->stream.file, opened));
    struct prf_path *const path = attempt->path =
        prf_path_numbered(attempt->first, PRF_SIBLING_TAG, attempt->sibling, call->sibling);
    const bool sampled = output->module->sampled;
    const struct prf_reply reply =
        output->destinations->kind == PRF_PLAIN
            ? prf_open_plain(call, path, output->directory_mode, opened)
            : prf_open(call, path, sampled ? PRF_OPEN_EXISTING : PRF_OPEN_EITHER,
                       output->directory_mode, opened);
    attempt->name = prf_path_shown(path);
    if (reply.error && sampled)
        return because(PRF_AGAIN, PRF_ONLY_SAMPLED);
    if (reply.answer == PRF_FORBIDDEN && !prf_os_path_info(path->text, true, &opened->info).error)
        return because(PRF_ELSEWHERE, PRF_NOT_OURS);
    return prf_stored_unless(reply.error);
}

/* Without locks, all can append to a plain file. Any other is safe only for the one who made it. */
static bool can_do_without_locks(struct prf_attempt *attempt)
{
    struct prf_destination *const destination = attempt->output->destinations;
    const uint32_t process = attempt->call->process_id;
    attempt->unlocked = destination->kind == PRF_PLAIN && !attempt->claims &&
                        attempt->output->live.state != PRF_ATTACHED;
    if (attempt->opened.created) {
        destination->maker = process;
        destination->made = attempt->opened.info.id;
    }
    return attempt->unlocked || destination->kind == PRF_OBJECT ||
           (destination->maker == process &&
            prf_same_file(destination->made, attempt->opened.info.id));
}

PRF_OWN_FRAME static struct prf_outcome lock_file(struct prf_attempt *attempt)
{
    struct prf_opened *const opened = &attempt->opened;
    const struct prf_stream *const stream = &attempt->output->stream;
    opened->patience = stream->handle != NULL;
    const enum prf_locking locking = prf_lock(opened, PRF_EXCLUSIVE);
    if (locking == PRF_STUCK && !stream->handle)
        return because(PRF_ELSEWHERE, PRF_LOCK_STUCK);
    /* A FILE has no sibling, so we go on waiting, unless the lock is that very FILE's. */
    if (locking == PRF_STUCK &&
        prf_os_is_locked(&(struct prf_file){.descriptor = stream->descriptor}, PRF_WRITER_LOCK,
                         false))
        return because(PRF_AGAIN, PRF_NO_REASON);
    const int error = prf_examine(opened);
    attempt->unlocked = false;
    if (!error && !stream->handle && prf_was_removed(attempt->path, opened))
        return because(PRF_AGAIN, PRF_NO_REASON);
    if (!error && locking == PRF_UNSUPPORTED && !can_do_without_locks(attempt))
        return because(PRF_ELSEWHERE, PRF_NO_LOCKS);
    return prf_stored_unless(error);
}

static bool is_still_in_file(const struct prf_attempt *attempt,
                             const struct prf_last_write *last_write)
{
    if (!prf_same_file(last_write->file, attempt->opened.info.id))
        return false;
    /* A new file often gets the id of one that was removed. */
    const uint64_t created_at =
        last_write->created_at ? prf_os_creation_time(&attempt->opened.file) : 0;
    return (!created_at || created_at == last_write->created_at) &&
           prf_is_still_there(&attempt->opened, last_write->at, last_write->fingerprint,
                              attempt->scratch);
}

/* If another name has led to this file, takes over its history, so that nothing is saved twice. */
static bool adopt_history(const struct prf_attempt *attempt)
{
    struct prf_destination *const current = attempt->output->destinations;
    for (struct prf_destination *other = current->next; other; other = other->next) {
        if (is_still_in_file(attempt, &other->history.last_write)) {
            prf_history_forget(&current->history);
            prf_copy(&current->history, &other->history, sizeof other->history);
            prf_fill(&other->history, 0, sizeof other->history);
            return true;
        }
    }
    return false;
}

/* Corrects the history if the open file is not the one last written, or has lost our profile. */
static struct prf_outcome reconcile(struct prf_attempt *attempt)
{
    struct prf_output *const output = attempt->output;
    struct prf_history *const history = &output->destinations->history;
    const bool live = output->live.state == PRF_ATTACHED;
    bool moved = attempt->sibling != output->destinations->sibling;
    for (bool adopted = false;; adopted = true, moved = false) {
        const bool lost = history->last_write.process && !moved &&
                          !is_still_in_file(attempt, &history->last_write);
        if (lost && live && prf_same_file(prf_root_directory(), output->live.root))
            return because(PRF_AGAIN, PRF_SLOT_LOST);
        const bool changes_file =
            history->last_write.process &&
            (moved || (lost && live) || history->last_write.process != attempt->call->process_id);
        if (changes_file)
            prf_history_change_file(history);
        else if (lost)
            prf_history_forget_saved(history);
        attempt->history_changed |= changes_file || lost || adopted;
        if (history->last_write.process || live || !adopt_history(attempt))
            return prf_stored_unless(0);
    }
}

/* Stock appends in pieces and with no lock, so a file that looks damaged may be half written. */
static bool is_growing(const struct prf_opened *opened)
{
    enum { PATIENCE_MICROSECONDS = 50000 };
    struct prf_file_info later;
    return prf_os_sleep(PATIENCE_MICROSECONDS) && !prf_os_file_info(&opened->file, &later) &&
           later.size != opened->info.size;
}

/* A link is never renamed. One such as /dev/stdout leads to more than profiles, and gets ours at
 * its end, as with stock. */
static struct prf_outcome deal_with_damage(struct prf_attempt *attempt)
{
    struct prf_path *const damaged = attempt->call->spare;
    const enum prf_path_relation relation = prf_path_relation(attempt->path, &attempt->opened);
    const bool plain = attempt->output->destinations->kind == PRF_PLAIN;
    if (plain && relation == PRF_OWN_NAME && is_growing(&attempt->opened))
        return because(PRF_AGAIN, PRF_NO_REASON);
    if (relation == PRF_OWN_NAME && !prf_set_aside(attempt->path, &attempt->opened, damaged))
        prf_say(PRF_WARNING, INCOMPATIBLE "\"%s\" is damaged; moved it to \"%s\"", attempt->name,
                prf_path_shown(damaged));
    else if (relation == PRF_LINK_TO_IT && plain)
        attempt->append_only = true;
    else if (relation != PRF_NAME_OF_ANOTHER)
        return attempt->outcome;
    return because(PRF_AGAIN, PRF_NO_REASON);
}

PRF_OWN_FRAME static void close_file(struct prf_attempt *attempt)
{
    struct prf_outcome *const outcome = &attempt->outcome;
    if (attempt->path && outcome->reason == PRF_FILE_DAMAGED)
        *outcome = deal_with_damage(attempt);
    else if (outcome->verdict == PRF_FAILED && attempt->opened.created &&
             !attempt->opened.info.size && !attempt->unlocked && !attempt->placement.appended)
        prf_os_remove(attempt->path->text);
    const int error = prf_close(&attempt->opened, 0);
    if (outcome->verdict == PRF_STORED && !outcome->error)
        outcome->error = error;
    attempt->is_open = false;
}

static void conclude(struct prf_attempt *attempt)
{
    struct prf_outcome *const outcome = &attempt->outcome;
    const enum prf_reason reason = attempt->first_refusal;
    const bool stored = outcome->verdict == PRF_STORED;
    if (reason == PRF_OTHER_TRACE && !attempt->output->exit_error)
        prf_say(PRF_ERROR,
                "Temporal profiles do not support profile merging at runtime. Instead, merge raw "
                "profiles using the llvm-profdata tool.%s%s%s",
                stored ? " Wrote \"" : "", stored ? attempt->name : "", stored ? "\"" : "");
    else if (reason && stored)
        prf_say(PRF_WARNING, "Cannot use \"%s\", as %s; wrote \"%s\"",
                prf_path_shown(attempt->first), explain(reason), attempt->name);
    else if (reason && !attempt->path && !attempt->output->exit_error)
        prf_say(PRF_WARNING, INCOMPATIBLE "%s", explain(reason));
    if (attempt->placement.capped)
        prf_say(PRF_WARNING, "A counter in \"%s\" was too large for llvm-profdata; set it to 2^55",
                attempt->name);
    if (outcome->verdict == PRF_ELSEWHERE || (outcome->verdict == PRF_AGAIN && !outcome->reason))
        *outcome = prf_stored_unless(outcome->reason ? EINVAL : EAGAIN);
}

bool prf_attempt_next(struct prf_attempt *attempt)
{
    struct prf_outcome *const outcome = &attempt->outcome;
    for (;; attempt->count++) {
        if (attempt->is_open)
            close_file(attempt);
        const bool refused = outcome->verdict == PRF_ELSEWHERE;
        if (refused && !attempt->first_refusal)
            attempt->first_refusal = outcome->reason;
        if (attempt->count >= MAX_ATTEMPTS ||
            (refused ? !attempt->path : outcome->verdict != PRF_AGAIN || outcome->reason))
            break;
        /* Past the first few, a random number finds a free sibling sooner than counting on. */
        if (refused && ++attempt->sibling > PRF_CONSECUTIVE_SIBLINGS)
            attempt->sibling = PRF_CONSECUTIVE_SIBLINGS + 1 + prf_os_random();
        *outcome = open_file(attempt);
        attempt->is_open = outcome->verdict == PRF_STORED;
        if (attempt->is_open && (*outcome = lock_file(attempt)).verdict == PRF_STORED &&
            (*outcome = reconcile(attempt)).verdict == PRF_STORED) {
            attempt->count++;
            return true;
        }
    }
    conclude(attempt);
    return false;
}

bool prf_attempt_store(struct prf_attempt *attempt, const struct prf_counts *counts,
                       const struct prf_array *clear_after)
{
    const struct prf_call *const call = attempt->call;
    struct prf_output *const output = attempt->output;
    struct prf_destination *const destination = output->destinations;
    struct prf_last_write *const last_write = &destination->history.last_write;
    struct prf_span scratch = attempt->scratch;
    struct prf_request *const request = prf_scratch_take(&scratch, sizeof *request);
    struct prf_opened *const opened = &attempt->opened;
    request->module = output->module;
    request->format = prf_file_format(output);
    request->counts = *counts;
    request->clear_after = clear_after;
    request->scratch = scratch;
    request->just_checked = attempt->after_exit_save;
    request->page_size = prf_os_page_size();
    request->last_written_at = last_write->process ? last_write->at : PRF_NOWHERE;
    request->slot_at = output->live.state == PRF_ATTACHED ? output->live.slot_at : PRF_NOWHERE;
    /* Only a search from the start can count the slots. */
    const bool may_be_full = attempt->claims && opened->info.size > PRF_MAX_SLOT_BYTES;
    request->search_from = may_be_full ? 0 : call->process->search_from;
    request->claim = attempt->claims;
    request->pool = destination->kind != PRF_PLAIN;
    request->persistent = request->pool || destination->created;
    request->one_module = destination->kind == PRF_OBJECT;
    request->append_only = attempt->append_only;
    request->unlocked = attempt->unlocked;
    request->sparse = output->options.sparse && output->live.state != PRF_ATTACHED;
    request->may_map = output->may_map || output->live.state != PRF_OFF;
    request->trim = output->options.trim ? &output->name_index : NULL;
    request->may_seal = prf_is_ordinary_pool(output);
    attempt->outcome = prf_store(opened, request, &attempt->placement);
    if (attempt->placement.copied && output->options.verbose)
        prf_say(PRF_VERBOSE, "could not use mmap; using fread instead");
    if (attempt->outcome.verdict != PRF_STORED)
        return false;

    call->process->search_from = attempt->placement.search_from;
    destination->sibling = attempt->sibling;
    *last_write = (struct prf_last_write){
        opened->info.id, attempt->exiting ? 0 : prf_os_creation_time(&opened->file),
        attempt->placement.fingerprint, attempt->placement.at, call->process_id};
    return true;
}
