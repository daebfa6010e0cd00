#include "output/output.h"
#include "support/table.h"

/* The index of the record with this function, or the count of all. */
static size_t find_function(struct prf_output *output, uint64_t address)
{
    const struct prf_records *const records = &output->module->records;
    if (!output->functions.data) {
        const struct prf_span table = prf_table_new(records->count);
        for (size_t i = 0; table.data && i < records->count; i++) {
            const uintptr_t function = prf_record_at(records, i).function;
            if (function)
                *prf_table_at(table, function) = (struct prf_table_entry){function, i};
        }
        output->functions = table;
    }
    const struct prf_table_entry *const entry =
        output->functions.data ? prf_table_at(output->functions, address) : NULL;
    return entry && entry->key ? (size_t)entry->value : records->count;
}

void prf_identify(struct prf_output *output, struct prf_identity *identity)
{
    const struct prf_module *const module = output->module;
    /* Readers keep the kinds of instrumentation apart. */
    if (identity->name.size || identity->variant != module->variant || module->unverified)
        return;
    const size_t index = find_function(output, identity->address);
    if (index == module->records.count)
        return;
    const struct prf_record record = prf_record_at(&module->records, index);
    identity->name = prf_name_of(&output->name_index, module, record.name_hash);
    identity->name_hash = record.name_hash;
    identity->code_hash = record.code_hash;
    identity->counter_count = record.counter_count;
    identity->bitmap_size = record.bitmap_size;
    prf_copy(identity->sites, record.sites, sizeof record.sites);
}

struct inquiry {
    const struct prf_call *call;
    struct prf_output *output;
    struct prf_member *first; /* to ask */
    bool alone;               /* and none after it */
};

static uint64_t token_of(void *context, uint64_t address)
{
    const struct inquiry *const inquiry = context;
    struct prf_output *const output = inquiry->output;
    if (!address || prf_is_token(&output->callees, address) ||
        find_function(output, address) < output->module->records.count)
        return 0;
    struct prf_identity identity = {.address = address, .variant = output->module->variant};
    for (struct prf_member *member = inquiry->first; member && !identity.name.size;
         member = inquiry->alone ? NULL : member->next)
        member->act(inquiry->call, member, (struct prf_order){PRF_IDENTIFY, .identity = &identity});
    struct prf_record record = {.name_hash = identity.name_hash,
                                .code_hash = identity.code_hash,
                                .counter_count = identity.counter_count,
                                .bitmap_size = identity.bitmap_size};
    prf_copy(record.sites, identity.sites, sizeof record.sites);
    return identity.name.size ? prf_callee_token(&output->callees, &record, identity.name) : 0;
}

bool prf_annex_calls(const struct prf_call *call, struct prf_output *output,
                     struct prf_tally *tally, struct prf_annex *annex)
{
    prf_tokenise_tally(tally, token_of,
                       &(struct inquiry){call, output, call->process->members, false});
    return prf_annex_make(annex, tally, output->module, prf_file_format(output),
                          &output->name_index, &output->callees);
}

void prf_keep_targets_in(const struct prf_call *call, struct prf_output *output,
                         struct prf_member *leaving)
{
    struct inquiry inquiry = {call, output, leaving, true};
    if (!prf_names_targets(output) || leaving == &output->member)
        return;
    prf_tokenise_module(output->module, token_of, &inquiry);
    output->module->values->tokens = (uint32_t)prf_callee_count(&output->callees);
    /* What is subtracted from the module's values must go by the same names. */
    prf_tokenise_tally(&output->interval.values_at_start, token_of, &inquiry);
    for (struct prf_destination *each = output->destinations; each; each = each->next) {
        prf_tokenise_tally(&each->ledger.given.tally, token_of, &inquiry);
        prf_tokenise_tally(&each->ledger.elsewhere.tally, token_of, &inquiry);
    }
}

void prf_free_targets(struct prf_output *output)
{
    prf_release(&output->functions);
    prf_callees_free(&output->callees);
}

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
