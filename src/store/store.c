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
    struct prf_draft draft;
    struct prf_seal seal;
};

static void place(const struct job *job, size_t at, const struct prf_layout *layout,
                  struct prf_span names)
{
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        if (job->request->drain)
            prf_area_clear(&job->request->drain[kind]);
        job->placement->area_at[kind] = at + layout->part[prf_part_of_area(kind)].at;
    }
    job->placement->at = at;
    job->placement->fingerprint = prf_fingerprint(names);
    job->placement->hint_at = job->choice.far ? at : job->request->hint_at;
}

/* Prepares a part that is about to change, and widens `changed` to take it in. */
static int prepare(const struct job *job, struct prf_span part, struct prf_span *changed)
{
    if (part.size && !changed->size)
        changed->data = part.data;
    if (part.size)
        changed->size = (size_t)(part.data + part.size - changed->data);
    return prf_view_prepare(&job->view, part);
}

/* Parts that lie close together are prepared as one, when the next is not. */
static int prepare_soon(const struct job *job, struct prf_span part, struct prf_span *pending,
                        struct prf_span *changed)
{
    enum { NEARBY = 32 * 1024 };
    if (part.size && pending->size && part.data <= pending->data + pending->size + NEARBY) {
        pending->size = (size_t)(part.data + part.size - pending->data);
        return 0;
    }
    const struct prf_span due = *pending;
    *pending = part;
    return prepare(job, due, changed);
}

static int prepare_areas(const struct job *job, struct prf_span *changed)
{
    struct prf_span pending = {0};
    int error = 0;
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS && !error; kind++) {
        const struct prf_span part = prf_profile_part(&job->choice.chosen, prf_part_of_area(kind));
        if (job->choice.found_sparse || (job->request->claim && !job->view.mapped)) {
            error = prepare_soon(job, part, &pending, changed);
            continue;
        }
        /* The system prepares whole pages, so the rest of a chunk is not looked at. */
        for (struct prf_stretch stretch = {0};
             !error && prf_next_stretch(&job->request->counts.area[kind], &stretch, part.size);) {
            const size_t end = prf_round_up(stretch.at + stretch.size, PRF_CHUNK_SIZE);
            stretch.size = prf_min(end, part.size) - stretch.at;
            error = prepare_soon(job, (struct prf_span){part.data + stretch.at, stretch.size},
                                 &pending, changed);
        }
    }
    return error ? error : prepare(job, pending, changed);
}

static int prepare_values(const struct job *job, struct prf_span *changed)
{
    const struct prf_entries entries = prf_tally_entries(job->request->counts.tally);
    uint8_t *block = job->choice.chosen.value_data.data;
    struct prf_span pending = {0};
    size_t number = 0;
    int error = 0;
    for (const struct prf_tally_entry *entry = entries.next; !error && entry != entries.end;
         entry++) {
        for (; number < prf_block_of(entry); number++)
            block += prf_block_size(block);
        error =
            prepare_soon(job, (struct prf_span){block, prf_block_size(block)}, &pending, changed);
    }
    return error ? error : prepare(job, pending, changed);
}

/* Recent readers refuse a whole file for one counter of 2^56. A merge must not cost more as the
 * module grows, so each looks at one stretch of a large pool, and a short one if that is sealed. */
static bool cap_counters(const struct job *job)
{
    enum { LONG = 512 * 1024, SHORT = 32 * 1024 };
    const uint64_t cap = UINT64_C(1) << 55;
    const struct prf_profile *const profile = &job->choice.chosen;
    const size_t size = profile->layout.part[PRF_COUNTERS].size;
    const size_t stretch = size > LONG && job->search.sealed_at != PRF_NOWHERE ? SHORT : LONG;
    const size_t stretches = size / stretch + 1;
    size_t at = stretches > 1 ? (size_t)(prf_os_noise() % stretches) * stretch : 0;
    if (prf_profile_counts_are_possible(profile, (struct prf_range){at, stretch}))
        return false;
    for (const size_t end = at + stretch; at < end; at += sizeof cap)
        if (!prf_profile_counts_are_possible(profile, (struct prf_range){at, sizeof cap}))
            prf_os_write(job->view.file, job->placement->area_at[PRF_COUNTER_AREA] + at, &cap,
                         sizeof cap);
    return true;
}

/* Another runtime's pool would have readers count this run twice too. */
PRF_OWN_FRAME static void unshare_counters(const struct job *job)
{
    const struct prf_records *const records = &job->choice.chosen.records;
    struct prf_correction fix;
    for (size_t i = 0; prf_stand_in_next_correction(job->request->module, records, &i, &fix);)
        prf_os_write(job->view.file, prf_view_offset(&job->view, records->data) + fix.at,
                     &fix.value, sizeof fix.value);
}

/* All that can fail comes first. With a mapped file no system call lies between the stores. */
PRF_OWN_FRAME static struct prf_outcome add(struct job *job)
{
    const struct prf_request *const request = job->request;
    const struct prf_profile *const profile = &job->choice.chosen;
    const struct prf_tally *const tally = request->counts.tally;
    const size_t missing = job->choice.missing_pairs, limit = prf_value_limit(request->module);
    struct prf_span changed = {job->view.bytes.data, 0};
    int error = prepare_areas(job, &changed);
    /* If the value data cannot grow, all but the new values are still worth saving. */
    int values_error = tally || !request->module->traits.has_sites ? 0 : ENOMEM;
    if (!error && missing)
        values_error = prf_growth_prepare(&job->growth, &job->view, profile, tally, missing, limit);
    const bool grows = !error && missing && !values_error;
    if (!error && !grows && tally)
        error = prepare_values(job, &changed);
    /* Writing a copy as it is fills its holes, so that a full disk cannot cut the commit short. */
    if (!error && job->search.opened->info.has_holes)
        error = prf_view_commit(&job->view, changed);
    if (!error) {
        if (!grows && tally)
            prf_tally_add(tally, profile->value_data, limit);
        if (grows)
            prf_growth_switch(&job->growth);
        if (job->choice.found_sparse)
            prf_subset_merge_out(&job->ran, request->module, request->counts.area, profile);
        else
            prf_merge_into_profile(request->module, request->counts.area, profile);
        error = prf_view_commit(&job->view, changed);
    }
    if (!error)
        place(job, prf_view_offset(&job->view, profile->bytes.data), &profile->layout,
              prf_profile_part(profile, PRF_NAMES));
    if (!error && grows)
        values_error = prf_view_commit(&job->view, job->growth.padding);
    prf_growth_finish(&job->growth, !error && grows && !values_error);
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

static void make_draft(struct job *job)
{
    const struct prf_request *const request = job->request;
    const struct prf_module *const module = request->module;
    struct prf_draft *const draft = &job->draft;
    prf_draft_in(draft, module, request->format);
    draft->area = request->counts.area;
    draft->tally = request->counts.tally;
    draft->page_size = request->claim ? request->page_size : 0;
    /* Once sparse profiles add up to a full one, a full one stops the file from growing. */
    if (job->choice.sparse_bytes < module->records.size + module->area[PRF_COUNTER_AREA].size)
        draft->subset = job->search.ran;
    if (draft->subset && request->trim)
        draft->names = prf_trim_names(request->trim, module, draft->subset, &job->trimmed);
}

static struct prf_outcome append(struct job *job)
{
    const struct prf_file *const file = job->view.file;
    const size_t end = job->choice.end;
    struct prf_draft *const draft = &job->draft;
    make_draft(job);
    int error = 0;
    if (end < job->search.opened->info.size) {
        /* Not every system can cut a file that is mapped. */
        prf_view_close(&job->view);
        error = prf_os_resize(file, end);
    }
    if (!error)
        error = job->request->unguarded
                    ? prf_append_at_once(file, end, draft, job->scratch)
                    : prf_append(
                          file, (struct prf_file_end){end, job->choice.room, job->request->lasting},
                          draft, job->scratch);
    job->placement->appended = !error;
    if (!error)
        place(job, draft->start, &draft->layout, draft->names);
    return prf_stored_unless(error);
}

/* With no view of the file, its first header is all that can be checked. */
static enum prf_reason refusal_at_sight(const struct job *job)
{
    uint64_t start[2] = {0};
    if (job->request->blind || prf_os_read(job->view.file, 0, start, sizeof start))
        return PRF_NO_REASON;
    return start[0] != PRF_MAGIC                                 ? PRF_FILE_DAMAGED
           : (uint32_t)start[1] != job->request->format->version ? PRF_OTHER_VERSION
                                                                 : PRF_NO_REASON;
}

/* As many modules append to one file, each needs to see only the last few profiles. */
static bool view_tail(struct job *job, const struct prf_opened *opened)
{
    const size_t lead = prf_lead_of(job->request);
    if (!lead || opened->info.size - lead >= PRF_OWN_MAPPING || opened->file.write_only)
        return false;
    if (!prf_view_open_tail(&job->view, opened, lead) && job->view.bytes.data &&
        prf_scan_open(&job->choice.current, job->view.bytes, 0))
        return true;
    prf_view_close(&job->view);
    return false;
}

static int open_view(struct job *job, const struct prf_opened *opened)
{
    const struct prf_request *const request = job->request;
    /* Reading and writing less than a page costs a fraction of mapping it. But growing value data
     * switches in one store, which only a mapping can make together with the others. */
    const bool needs_one_step =
        request->drain || (request->counts.tally && request->counts.tally->count);
    const bool wants_mapping = opened->info.size >= PRF_OWN_MAPPING || needs_one_step;
    job->view = (struct prf_view){.file = &opened->file};
    if (request->blind || (request->unguarded && request->known_at == PRF_NOWHERE) ||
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
    const struct prf_outcome patched = prf_patch_known(opened, request, job->scratch);
    if (patched.verdict != PRF_AGAIN) {
        job->placement->at = request->known_at;
        job->placement->fingerprint = prf_fingerprint(request->module->names);
        return patched;
    }
    const int error = open_view(job, opened);
    if (error)
        return prf_stored_unless(error);
    if (job->view.bytes.data)
        prf_choose(&job->search, &job->choice);
    else if ((job->choice.end = (size_t)opened->info.size))
        job->choice.refusal = refusal_at_sight(job);

    if (request->module->unverified && (job->choice.refusal || !job->choice.found))
        return (struct prf_outcome){PRF_AGAIN, PRF_UNVERIFIED, 0};
    if (job->choice.refusal)
        return (struct prf_outcome){PRF_ELSEWHERE, job->choice.refusal, 0};
    return job->choice.found ? add(job) : append(job);
}

struct prf_outcome prf_store(struct prf_opened *opened, const struct prf_request *request,
                             struct prf_placement *placement)
{
    const struct prf_module *const module = request->module;
    *placement = (struct prf_placement){.hint_at = request->hint_at};
    /* A module with no counters leaves a header, so that there is something to merge. */
    if (!module->area[PRF_COUNTER_AREA].size && opened->info.size)
        return prf_stored_unless(0);
    struct prf_span scratch = request->scratch;
    struct job *const job = prf_carve(&scratch, sizeof *job);
    job->request = request;
    job->placement = placement;
    job->scratch = scratch;
    const bool sparse = request->sparse && !request->claim &&
                        prf_subset_that_ran(&job->ran, module, request->counts.area);
    const bool seals = request->may_seal && prf_is_worth_sealing(module);
    const bool sealed = seals && prf_seal_read(&job->seal, module, opened);
    job->search = (struct prf_search){request, sparse ? &job->ran : NULL, opened, &job->view,
                                      sealed ? (size_t)job->seal.profile_at : PRF_NOWHERE};
    const struct prf_outcome outcome = choose_and_store(job, opened);
    const bool compared = !request->trusted && (job->view.bytes.data || !opened->info.size);
    prf_view_close(&job->view);
    prf_subset_free(&job->ran);
    prf_release(&job->trimmed.memory);
    if (seals && outcome.verdict == PRF_STORED && !outcome.error && (sealed || compared))
        prf_seal_write(&job->seal, placement->at, &opened->file);
    return outcome;
}
