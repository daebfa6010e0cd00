/* For scope=process: finds which function of another module a call target is, and stores those
 * external calls as an extra profile. */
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
    if (identity->name.size || identity->variant != module->variant || module->sampled)
        return;
    const size_t index = find_function(output, identity->address);
    if (index == module->records.count)
        return;
    const struct prf_record record = prf_record_at(&module->records, index);
    identity->name = prf_name_of(&output->name_index, module, record.name_hash);
    identity->record.name_hash = record.name_hash;
    identity->record.code_hash = record.code_hash;
    identity->record.counter_count = record.counter_count;
    identity->record.bitmap_size = record.bitmap_size;
    prf_copy(identity->record.sites, record.sites, sizeof record.sites);
}

struct lookup {
    const struct prf_call *call;
    struct prf_output *output;
    struct prf_listed_module *first_to_ask;
    bool asks_only_first;
};

/* A callee id stands for another module's function, and outlasts its address. Zero if none. */
static uint64_t callee_id_of(void *context, uint64_t address)
{
    const struct lookup *const lookup = context;
    struct prf_output *const output = lookup->output;
    if (!address || prf_is_callee_id(&output->callees, address) ||
        find_function(output, address) < output->module->records.count)
        return 0;
    struct prf_identity identity = {.address = address, .variant = output->module->variant};
    for (struct prf_listed_module *listed = lookup->first_to_ask; listed && !identity.name.size;
         listed = lookup->asks_only_first ? NULL : listed->next)
        listed->act(lookup->call, listed, (struct prf_order){PRF_IDENTIFY, .identity = &identity});
    return identity.name.size ? prf_callee_id(&output->callees, &identity.record, identity.name)
                              : 0;
}

bool prf_split_external_calls(const struct prf_call *call, struct prf_output *output,
                              struct prf_value_list *values, struct prf_external_calls *external)
{
    prf_identify_in_list(values, callee_id_of,
                         &(struct lookup){call, output, call->process->modules, false});
    return prf_external_calls_make(external, values, output->module, prf_file_format(output),
                                   &output->name_index, &output->callees);
}

void prf_keep_targets_in(const struct prf_call *call, struct prf_output *output,
                         struct prf_listed_module *leaving)
{
    struct lookup lookup = {call, output, leaving, true};
    if (!prf_names_targets(output) || leaving == &output->listed)
        return;
    prf_identify_in_module(output->module, callee_id_of, &lookup);
    output->module->values->callee_ids = (uint32_t)prf_callee_count(&output->callees);
    /* The baselines need the same callee ids, or their calls would not be subtracted. */
    prf_identify_in_list(&output->interval.start.value_list, callee_id_of, &lookup);
    for (struct prf_destination *each = output->destinations; each; each = each->next) {
        prf_identify_in_list(&each->history.saved_here.value_list, callee_id_of, &lookup);
        prf_identify_in_list(&each->history.saved_elsewhere.value_list, callee_id_of, &lookup);
    }
}

static struct prf_path *path_of(const struct prf_attempt *attempt, uint64_t number)
{
    prf_path_derive(attempt->call->spare, attempt->path, ".calls", number, true);
    return attempt->call->spare;
}

bool prf_external_calls_over_limit(const struct prf_attempt *attempt)
{
    enum { OWN_PROFILES = 8 }; /* room in a plain file for those that are not of external calls */
    const uint64_t most = UINT64_C(64) << 20;
    const struct prf_module *const module = attempt->output->module;
    if (!prf_names_targets(attempt->output))
        return false;
    struct prf_file_info info;
    if (attempt->output->destinations->kind == PRF_POOL)
        return !prf_os_path_info(path_of(attempt, 1)->text, true, &info).error && info.size > most;
    return attempt->opened.info.size >
           most + OWN_PROFILES * (module->records.size + module->array[PRF_COUNTER_ARRAY].size);
}

static struct prf_outcome store_in(struct prf_opened *opened, const struct prf_request *request)
{
    struct prf_placement placement;
    const int error = prf_examine(opened);
    return error ? prf_stored_unless(error) : prf_store(opened, request, &placement);
}

/* The pool's lock, which we have, guards these files too. */
static struct prf_outcome store_beside(const struct prf_attempt *attempt,
                                       const struct prf_request *request)
{
    enum { MAX_FILES = 8 }; /* the later ones are for when the first cannot be used */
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
        outcome = store_in(&opened, request);
        outcome.error = prf_close(&opened, outcome.error);
    }
    return outcome;
}

void prf_store_external_calls(struct prf_attempt *attempt,
                              const struct prf_external_calls *external)
{
    struct prf_output *const output = attempt->output;
    const bool is_beside = output->destinations->kind == PRF_POOL;
    const bool live = output->live.state == PRF_ATTACHED;
    struct prf_span scratch = attempt->scratch;
    struct prf_request *const request = prf_scratch_take(&scratch, sizeof *request);
    request->module = &external->module;
    request->format = prf_file_format(output);
    prf_copy(request->counts.array, external->module.array, sizeof request->counts.array);
    request->counts.value_list = &external->value_list;
    request->scratch = scratch;
    request->page_size = prf_os_page_size();
    request->last_written_at = PRF_NOWHERE;
    request->slot_at = live && !is_beside ? output->live.slot_at : PRF_NOWHERE;
    request->append_only = attempt->append_only;
    request->unlocked = attempt->unlocked;
    request->may_map = output->may_map || live;
    const struct prf_outcome outcome =
        is_beside ? store_beside(attempt, request) : store_in(&attempt->opened, request);
    if (!attempt->outcome.error)
        attempt->outcome.error = outcome.reason ? EINVAL : outcome.error;
}
