/* Adds a request's counts to the profile that prf_choose finds, or else appends a new one. */
#include "store/private.h"

struct job {
    const struct prf_request *request;
    struct prf_placement *placement;
    struct prf_span scratch;
    struct prf_subset ran;
    struct prf_list trimmed;
    struct prf_view view;
    struct prf_search search;
    struct prf_choice choice;
    struct prf_growth growth;
    struct prf_write_plan plan;
    struct prf_seal seal;
};

static void note_placement(const struct job *job, size_t at, const struct prf_layout *layout,
                           struct prf_span names)
{
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        if (job->request->clear_after)
            prf_array_clear(&job->request->clear_after[kind]);
        job->placement->array_at[kind] = at + layout->part[prf_part_of_array(kind)].at;
    }
    job->placement->at = at;
    job->placement->fingerprint = prf_fingerprint(names);
    job->placement->search_from = job->choice.far ? at : job->request->search_from;
}

/* Calls prf_view_prepare for parts that are about to change, once for all that lie close together,
 * and widens `changed` to take them in. An empty part ends the series. */
static int prepare(const struct job *job, struct prf_span part, struct prf_span *pending,
                   struct prf_span *changed)
{
    enum { NEARBY = 32 * 1024 };
    if (part.size && pending->size && part.data <= pending->data + pending->size + NEARBY) {
        pending->size = (size_t)(part.data + part.size - pending->data);
        return 0;
    }
    const struct prf_span due = *pending;
    *pending = part;
    if (due.size && !changed->size)
        changed->data = due.data;
    if (due.size)
        changed->size = (size_t)(due.data + due.size - changed->data);
    return prf_view_prepare(&job->view, due);
}

static int prepare_arrays(const struct job *job, struct prf_span *changed)
{
    struct prf_span pending = {0};
    int error = 0;
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS && !error; kind++) {
        const struct prf_span part = prf_profile_part(&job->choice.chosen, prf_part_of_array(kind));
        if (job->choice.found_sparse || (job->request->claim && !job->view.mapped)) {
            error = prepare(job, part, &pending, changed);
            continue;
        }
        /* The system prepares whole pages, so the rest of a chunk is not looked at. */
        for (struct prf_counted_range range = {0};
             !error && prf_next_range(&job->request->counts.array[kind], &range, part.size);) {
            const size_t end = prf_round_up(range.at + range.size, PRF_CHUNK_SIZE);
            range.size = prf_min(end, part.size) - range.at;
            error = prepare(job, (struct prf_span){part.data + range.at, range.size}, &pending,
                            changed);
        }
    }
    return error ? error : prepare(job, (struct prf_span){0}, &pending, changed);
}

static int prepare_values(const struct job *job, struct prf_span *changed)
{
    const struct prf_entries entries = prf_entries_of(&job->choice.values);
    uint8_t *block = job->choice.chosen.value_data.data;
    struct prf_span pending = {0};
    size_t number = 0;
    int error = 0;
    for (const struct prf_value_entry *entry = entries.next; !error && entry != entries.end;
         entry++) {
        for (; number < prf_block_of(entry); number++)
            block += prf_block_size(block);
        error = prepare(job, (struct prf_span){block, prf_block_size(block)}, &pending, changed);
    }
    return error ? error : prepare(job, (struct prf_span){0}, &pending, changed);
}

/* Recent LLVM tools refuse a whole file for one counter of 2^56, so such a one is set to 2^55. To
 * bound the cost, each merge checks one random range, and a shorter one if the pool is sealed. */
static bool cap_counters(const struct job *job)
{
    enum { LONG = 512 * 1024, SHORT = 32 * 1024 };
    const uint64_t cap = UINT64_C(1) << 55;
    const struct prf_profile *const profile = &job->choice.chosen;
    const size_t size = profile->layout.part[PRF_COUNTERS].size;
    const size_t range = size > LONG && job->search.sealed_at != PRF_NOWHERE ? SHORT : LONG;
    const size_t ranges = size / range + 1;
    size_t at = ranges > 1 ? (size_t)(prf_os_random() % ranges) * range : 0;
    if (prf_profile_counts_are_possible(profile, (struct prf_range){at, range}))
        return false;
    for (const size_t end = at + range; at < end; at += sizeof cap)
        if (!prf_profile_counts_are_possible(profile, (struct prf_range){at, sizeof cap}))
            prf_os_write(job->view.file, job->placement->array_at[PRF_COUNTER_ARRAY] + at, &cap,
                         sizeof cap);
    return true;
}

/* Where stock made the pool, two records may point at the same counters, and readers would count
 * them twice. This writes our corrected records over those. */
PRF_OWN_FRAME static void unshare_counters(const struct job *job)
{
    const struct prf_records *const records = &job->choice.chosen.records;
    struct prf_correction fix;
    for (size_t i = 0; prf_next_correction(job->request->module, records, &i, &fix);)
        prf_os_write(job->view.file, prf_view_offset(&job->view, records->data) + fix.at,
                     &fix.value, sizeof fix.value);
}

/* All that can fail comes first. With a mapped file no system call lies between the stores. */
PRF_OWN_FRAME static struct prf_outcome add(struct job *job)
{
    const struct prf_request *const request = job->request;
    const struct prf_profile *const profile = &job->choice.chosen;
    const struct prf_value_list *const values = job->choice.has_values ? &job->choice.values : NULL;
    const size_t missing = job->choice.missing_pairs, limit = prf_value_limit(request->module);
    struct prf_span changed = {job->view.bytes.data, 0};
    int error = prepare_arrays(job, &changed);
    /* If the value data cannot grow, all but the new values are still worth saving. */
    int values_error = values || !request->module->traits.has_sites ? 0 : ENOMEM;
    if (!error && missing)
        values_error =
            prf_growth_prepare(&job->growth, &job->view, profile, values, missing, limit);
    const bool grows = !error && missing && !values_error;
    if (!error && !grows && values)
        error = prepare_values(job, &changed);
    /* Writing the unchanged copy fills the file's holes, so the real write cannot meet ENOSPC. */
    if (!error && job->search.opened->info.has_holes)
        error = prf_view_commit(&job->view, changed);
    if (!error) {
        if (!grows && values)
            prf_value_list_add(values, profile->value_data, limit);
        if (grows)
            prf_store_u64(job->growth.padding.data, job->growth.new_padding);
        if (job->choice.found_sparse)
            prf_subset_merge_out(&job->ran, request->module, request->counts.array, profile);
        else
            prf_merge_into_profile(request->module, request->counts.array, profile);
        error = prf_view_commit(&job->view, changed);
    }
    if (!error)
        note_placement(job, prf_view_offset(&job->view, profile->bytes.data), &profile->layout,
                       prf_profile_part(profile, PRF_NAMES));
    if (!error && grows && !(values_error = prf_view_commit(&job->view, job->growth.padding)))
        prf_growth_move_back(&job->growth);
    prf_release(&job->growth.memory);
    if (error)
        return prf_stored_unless(error);
    if (!job->choice.found_sparse)
        unshare_counters(job);
    /* On tmpfs, stores through a mapping leave the file's time alone. A write does not. */
    if (job->view.mapped)
        prf_os_write(job->view.file, 0, job->view.bytes.data, 1);
    job->placement->capped = request->pool && cap_counters(job);
    return (struct prf_outcome){PRF_STORED, PRF_NO_REASON, values_error};
}

static struct prf_outcome append(struct job *job)
{
    const struct prf_request *const request = job->request;
    const struct prf_module *const module = request->module;
    struct prf_write_plan *const plan = &job->plan;
    prf_write_plan_init(plan, module, request->format);
    plan->array = request->counts.array;
    plan->value_list = request->counts.value_list;
    plan->page_size = request->claim ? request->page_size : 0;
    /* Once sparse profiles add up to a full one, a full one stops the file from growing. */
    if (job->choice.sparse_bytes < module->records.size + module->array[PRF_COUNTER_ARRAY].size)
        plan->subset = job->search.ran;
    if (plan->subset && request->trim)
        plan->names = prf_trim_names(request->trim, module, plan->subset, &job->trimmed);

    const struct prf_file *const file = job->view.file;
    const size_t end = job->choice.end;
    int error = 0;
    if (end < job->search.opened->info.size) {
        /* Not every system can cut a file that is mapped. */
        prf_release(&job->view.bytes);
        error = prf_os_resize(file, end);
    }
    const struct prf_file_end file_end = {end, job->choice.room, request->persistent};
    if (!error)
        error = request->unlocked ? prf_append_at_once(file, end, plan, job->scratch)
                                  : prf_append(file, file_end, plan, job->scratch);
    job->placement->appended = !error;
    if (!error)
        note_placement(job, plan->start, &plan->layout, plan->names);
    return prf_stored_unless(error);
}

/* With no view of the file, its first header is all that can be checked. */
static enum prf_reason check_first_header(const struct job *job)
{
    uint64_t start[2] = {0};
    if (job->request->append_only || prf_os_read(job->view.file, 0, start, sizeof start))
        return PRF_NO_REASON;
    return start[0] != PRF_MAGIC                                 ? PRF_FILE_DAMAGED
           : (uint32_t)start[1] != job->request->format->version ? PRF_OTHER_VERSION
                                                                 : PRF_NO_REASON;
}

/* As many modules append to one file, each needs to see only the last few profiles. */
static bool view_tail(struct job *job, const struct prf_opened *opened)
{
    const size_t start = prf_search_start_of(job->request);
    if (!start || opened->info.size - start >= PRF_OWN_MAPPING || opened->file.write_only)
        return false;
    if (!prf_view_open_tail(&job->view, opened, start) && job->view.bytes.data &&
        prf_scan_open(&job->choice.current, job->view.bytes, 0))
        return true;
    prf_release(&job->view.bytes);
    return false;
}

static int open_view(struct job *job, const struct prf_opened *opened)
{
    const struct prf_request *const request = job->request;
    /* Reading and writing less than a page costs a fraction of mapping it. But growing value data
     * switches in one store, which only a mapping can make together with the others. */
    const bool needs_one_step =
        request->clear_after || (request->counts.value_list && request->counts.value_list->count);
    const bool wants_mapping = opened->info.size >= PRF_OWN_MAPPING || needs_one_step;
    job->view = (struct prf_view){.file = &opened->file};
    if (request->append_only || (request->unlocked && request->last_written_at == PRF_NOWHERE) ||
        (!needs_one_step && view_tail(job, opened)))
        return 0;
    const int error = prf_view_open(&job->view, opened, wants_mapping && request->may_map);
    job->placement->copied =
        !error && job->view.bytes.data && !job->view.mapped && (wants_mapping || !request->may_map);
    return error;
}

static struct prf_outcome choose_and_store(struct job *job, struct prf_opened *opened)
{
    const struct prf_request *const request = job->request;
    const struct prf_outcome patched = prf_patch(opened, request, job->scratch);
    if (patched.verdict != PRF_AGAIN) {
        job->placement->at = request->last_written_at;
        job->placement->fingerprint = prf_fingerprint(request->module->names);
        return patched;
    }
    const int error = open_view(job, opened);
    if (error)
        return prf_stored_unless(error);
    if (job->view.bytes.data)
        prf_choose(&job->search, &job->choice);
    else if ((job->choice.end = (size_t)opened->info.size))
        job->choice.refusal = check_first_header(job);

    if (request->module->sampled && (job->choice.refusal || !job->choice.found))
        return (struct prf_outcome){PRF_AGAIN, PRF_ONLY_SAMPLED, 0};
    if (job->choice.refusal)
        return (struct prf_outcome){job->choice.refusal == PRF_NO_SLOT ? PRF_AGAIN : PRF_ELSEWHERE,
                                    job->choice.refusal, 0};
    return job->choice.found ? add(job) : append(job);
}

struct prf_outcome prf_store(struct prf_opened *opened, const struct prf_request *request,
                             struct prf_placement *placement)
{
    const struct prf_module *const module = request->module;
    *placement = (struct prf_placement){.search_from = request->search_from};
    /* A module with no counters leaves a header, so that there is something to merge. */
    if (!module->array[PRF_COUNTER_ARRAY].size && opened->info.size)
        return prf_stored_unless(0);
    struct prf_span scratch = request->scratch;
    struct job *const job = prf_scratch_take(&scratch, sizeof *job);
    job->request = request;
    job->placement = placement;
    job->scratch = scratch;
    const bool sparse = request->sparse && !request->claim &&
                        prf_subset_that_ran(&job->ran, module, request->counts.array);
    const bool seals = request->may_seal && prf_is_worth_sealing(module);
    const bool sealed = seals && prf_seal_read(&job->seal, module, opened);
    job->search = (struct prf_search){request, sparse ? &job->ran : NULL, opened, &job->view,
                                      sealed ? (size_t)job->seal.profile_at : PRF_NOWHERE};
    const struct prf_outcome outcome = choose_and_store(job, opened);
    const bool compared = !request->just_checked && (job->view.bytes.data || !opened->info.size);
    prf_release(&job->view.bytes);
    prf_subset_free(&job->ran);
    prf_value_list_free(&job->choice.values);
    prf_release(&job->trimmed.memory);
    if (seals && outcome.verdict == PRF_STORED && !outcome.error && (sealed || compared))
        prf_seal_write(&job->seal, placement->at, &opened->file);
    return outcome;
}
