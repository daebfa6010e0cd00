#include "output/annex_file.h"

#include "output/targets.h"
#include "store/store.h"

/* Those after the first are for when it cannot be used. */
enum { MAX_FILES = 8 };

static bool has_own_file(const struct prf_attempt *attempt)
{
    return attempt->output->destinations->kind == PRF_POOL;
}

static struct prf_path *path_of(const struct prf_attempt *attempt, uint64_t number)
{
    prf_path_derive(attempt->call->spare, attempt->path, ".calls", number, true);
    return attempt->call->spare;
}

bool prf_is_crowded(const struct prf_attempt *attempt)
{
    const uint64_t most = UINT64_C(64) << 20;
    const struct prf_module *const module = attempt->output->module;
    if (!prf_names_targets(attempt->output))
        return false;
    struct prf_file_info info;
    if (has_own_file(attempt))
        return !prf_os_path_info(path_of(attempt, 1)->text, true, &info).error && info.size > most;
    return attempt->opened.info.size >
           most + 8 * (module->records.size + module->area[PRF_COUNTER_AREA].size);
}

static struct prf_outcome store_in(struct prf_opened *opened, const struct prf_request *request)
{
    struct prf_placement placement;
    const int error = prf_os_file_info(&opened->file, &opened->info);
    return error ? prf_stored_unless(error) : prf_store(opened, request, &placement);
}

/* The pool's lock, which we have, guards these files too. */
static struct prf_outcome store_beside(struct prf_attempt *attempt)
{
    attempt->request.slot_at = PRF_NOWHERE;
    struct prf_outcome outcome = {PRF_ELSEWHERE, PRF_NO_REASON, 0};
    for (uint64_t number = 1; outcome.verdict == PRF_ELSEWHERE && number <= MAX_FILES; number++) {
        struct prf_opened opened;
        const struct prf_reply reply =
            prf_open(attempt->call, path_of(attempt, number), PRF_OPEN_EITHER,
                     PRF_DEFAULT_DIRECTORY_MODE, &opened);
        if (reply.error) {
            outcome =
                (struct prf_outcome){reply.answer == PRF_FORBIDDEN ? PRF_ELSEWHERE : PRF_FAILED,
                                     PRF_NO_REASON, reply.error};
            continue;
        }
        outcome = store_in(&opened, &attempt->request);
        const int error = prf_close(&opened);
        outcome.error = outcome.error ? outcome.error : error;
    }
    return outcome;
}

void prf_store_annex(struct prf_attempt *attempt, struct prf_annex *annex)
{
    struct prf_request *const request = &attempt->request;
    request->module = &annex->module;
    prf_copy(request->counts.area, annex->module.area, sizeof request->counts.area);
    request->counts.tally = &annex->tally;
    request->known_at = PRF_NOWHERE;
    request->hint_at = 0;
    request->pool = request->exclusive = request->sparse = request->may_seal = false;
    const struct prf_outcome outcome =
        has_own_file(attempt) ? store_beside(attempt) : store_in(&attempt->opened, request);
    if (!attempt->outcome.error)
        attempt->outcome.error = outcome.reason ? EINVAL : outcome.error;
}
