#include "output/deposit.h"

#include "core/merge.h"
#include "output/append.h"
#include "output/growth.h"
#include "output/survey.h"

typedef int view_step(const struct prf_view *view, struct prf_span part);

/* Applies a step to each part of the home's counters and bitmap that the deposit changes. */
static int for_changed_counts(view_step *step, const struct prf_deposit *deposit,
                              const struct prf_survey *survey, const struct prf_view *view)
{
    int error = 0;
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS && !error; kind++) {
        const struct prf_span part = prf_profile_part(&survey->home, prf_part_of_area(kind));
        if (survey->found_sparse) {
            error = step(view, part);
            continue;
        }
        for (struct prf_run run = {0};
             !error && prf_next_run(&deposit->counts->area[kind], &run, part.size);)
            error = step(view, (struct prf_span){part.data + run.at, run.size});
    }
    return error;
}

static int for_changed_values(view_step *step, const struct prf_deposit *deposit,
                              const struct prf_survey *survey, const struct prf_view *view)
{
    enum { NEARBY = 4096 };
    const struct prf_entries entries = prf_tally_entries(&deposit->counts->tally);
    uint8_t *block = survey->home.value_data.data;
    struct prf_span changed = {block, 0};
    size_t number = 0;
    int error = 0;
    for (const struct prf_tally_entry *entry = entries.next; entry != entries.end; entry++) {
        for (; number < prf_block_of(entry); number++)
            block += prf_block_size(block);
        if (block > changed.data + changed.size + NEARBY) {
            error = error ? error : step(view, changed);
            changed.data = block;
        }
        changed.size = (size_t)(block - changed.data) + prf_block_size(block);
    }
    return error ? error : step(view, changed);
}

/* All that can fail comes first. With a mapped file no system call lies between the stores. */
static int update(struct prf_deposit *deposit, const struct prf_survey *survey,
                  const struct prf_subset *ran, const struct prf_view *view)
{
    const struct prf_counts *const counts = deposit->counts;
    int error = for_changed_counts(prf_view_prepare, deposit, survey, view);
    if (error)
        return error;
    /* If the value data cannot grow, all but the new values are still worth saving. */
    struct prf_growth growth = {0};
    const int growth_error = survey->missing_pairs
                                 ? prf_growth_prepare(&growth, view, &survey->home, &counts->tally,
                                                      survey->missing_pairs, deposit->value_limit)
                                 : 0;
    const bool grows = survey->missing_pairs && !growth_error;
    if (!grows && (error = for_changed_values(prf_view_prepare, deposit, survey, view))) {
        prf_growth_finish(&growth, false);
        return error;
    }

    if (grows)
        prf_growth_switch(&growth);
    else
        prf_tally_add(&counts->tally, survey->home.value_data, deposit->value_limit);
    if (survey->found_sparse)
        prf_subset_merge_out(ran, deposit->module, counts->area, &survey->home);
    else
        prf_merge_into_profile(deposit->module, counts->area, &survey->home);
    deposit->stored = true;

    if (grows)
        error = prf_view_commit(view, growth.padding);
    else if (!view->mapped)
        error = for_changed_values(prf_view_commit, deposit, survey, view);
    prf_growth_finish(&growth, grows && !error);
    if (!error)
        error = for_changed_counts(prf_view_commit, deposit, survey, view);
    if (view->whole) {
        error = prf_view_write_back(view);
        deposit->stored = !error;
    }
    deposit->profile_at = prf_view_offset(view, survey->home.bytes.data);
    deposit->layout = survey->home.layout;
    return error ? error : growth_error;
}

static int append(struct prf_deposit *deposit, const struct prf_survey *survey,
                  const struct prf_subset *ran, const struct prf_opened *opened)
{
    const struct prf_module *const module = deposit->module;
    struct prf_draft draft = prf_draft(module, deposit->format);
    draft.area = deposit->counts->area;
    draft.tally = &deposit->counts->tally;
    draft.page_size = deposit->page_size;
    /* Once sparse profiles add up to a full one, a full one stops the file from growing. */
    if (survey->sparse_bytes < module->records.size + module->area[PRF_COUNTER_AREA].size)
        draft.subset = ran;
    int error = survey->end < opened->info.size ? prf_os_resize(&opened->file, survey->end) : 0;
    if (!error)
        error = prf_append(&opened->file, survey->end, &draft, survey->room, deposit->scratch);
    deposit->stored = deposit->appended = !error;
    deposit->profile_at = draft.start;
    deposit->layout = draft.layout;
    return error;
}

static enum prf_view_wish wish_for(const struct prf_deposit *deposit)
{
    if (!deposit->may_map)
        return PRF_COPY;
    /* Growing value data writes to the file behind the view's back. */
    return deposit->page_size || deposit->counts->tally.count ? PRF_MAPPING
                                                              : PRF_MAPPING_UNLESS_SMALL;
}

int prf_deposit(struct prf_deposit *deposit, const struct prf_opened *opened)
{
    struct prf_subset subset = {0};
    const bool sparse = deposit->sparse && !deposit->page_size &&
                        prf_subset_that_ran(&subset, deposit->module, deposit->counts->area);
    const struct prf_subset *const ran = sparse ? &subset : NULL;

    struct prf_view view;
    int error = prf_view_open(&view, opened, wish_for(deposit));
    deposit->refusal = PRF_ACCEPTED;
    deposit->could_map = view.mapped || view.whole;
    if (!error) {
        struct prf_survey survey;
        prf_survey(&survey, deposit, ran, &view);
        if (deposit->module->unverified && (survey.refusal || !survey.found))
            error = EAGAIN;
        else
            deposit->refusal = survey.refusal;
        if (!error && !survey.refusal)
            error = survey.found ? update(deposit, &survey, ran, &view)
                                 : append(deposit, &survey, ran, opened);
    }
    prf_view_close(&view);
    prf_subset_free(&subset);
    return error;
}
