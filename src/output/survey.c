#include "output/survey.h"

#include "output/append.h"
#include "output/examine.h"
#include "output/growth.h"

struct surveyor {
    struct prf_survey *survey;
    const struct prf_deposit *deposit;
    const struct prf_subset *ran;
    const struct prf_view *view;
    bool saw_own, saw_other;
};

static bool is_slot(const struct prf_layout *layout, size_t at, size_t page_size)
{
    for (enum prf_part part = PRF_COUNTERS; part <= PRF_BITMAP; part++) {
        const size_t pages = prf_round_up(layout->part[part].size, page_size);
        if (pages && ((at + layout->part[part].at) % page_size ||
                      layout->part[part].at + pages > layout->part[part + 1].at))
            return false;
    }
    return true;
}

/* Whether the header is like the one that the deposit would write. */
static bool has_our_shape(const struct prf_deposit *deposit, const struct prf_profile *profile,
                          size_t at)
{
    return prf_profile_likeness(profile, deposit->module, PRF_SAME_SIZES) == PRF_SAME_SIZES &&
           (!deposit->page_size || is_slot(&profile->layout, at, deposit->page_size));
}

/* The cheap conditions for being the deposit's home. */
static bool is_candidate(const struct surveyor *surveyor, const struct prf_profile *profile,
                         size_t at)
{
    const struct prf_deposit *const deposit = surveyor->deposit;
    if (surveyor->survey->found || (prf_is_temporal(deposit->module) && at != deposit->known_at) ||
        !has_our_shape(deposit, profile, at))
        return false;
    /* A slot's owner counts without locks, and would undo additions to its counters. */
    const bool needs_counters = deposit->page_size || deposit->counts->area[PRF_COUNTER_AREA].data;
    return !needs_counters || !prf_os_lock_is_held(surveyor->view->file, PRF_SLOT_LOCKS + at);
}

static void skip_values(struct prf_profile *profile)
{
    profile->value_data.size =
        prf_skip_blocks(prf_span_from(profile->bytes, profile->layout.values_at));
}

static enum prf_finding classify(const struct surveyor *surveyor, struct prf_profile *profile,
                                 size_t at, bool candidate)
{
    const struct prf_deposit *const deposit = surveyor->deposit;
    /* Slots can be many, so each is checked by the process that claims it. */
    const bool others_slot = deposit->page_size && has_our_shape(deposit, profile, at);
    const bool thorough = deposit->exclusive || (deposit->pool && !others_slot);
    const bool maybe_sparse =
        surveyor->ran && profile->layout.part[PRF_NAMES].size == deposit->module->names.size;
    const bool trusted = deposit->known_is_checked && at == deposit->known_at && candidate;
    if (!trusted && (candidate || thorough || maybe_sparse))
        return prf_examine(deposit, profile, candidate && at == deposit->sealed_at);
    skip_values(profile);
    return trusted ? PRF_OWN : PRF_UNEXAMINED;
}

/* `next` is where the following profile starts, or the end of the file. */
static void consider_home(const struct surveyor *surveyor, const struct prf_profile *profile,
                          size_t at, size_t next)
{
    const struct prf_deposit *const deposit = surveyor->deposit;
    struct prf_survey *const survey = surveyor->survey;
    struct prf_tally *const tally = &deposit->counts->tally;
    prf_tally_aim(tally, deposit->module, profile);
    const size_t missing = prf_tally_missing(tally, profile->value_data, deposit->value_limit);
    const size_t reach = prf_growth_reach(profile, missing);
    if (missing && next < surveyor->view->bytes.size && at + reach > next) {
        /* Doubling keeps the number of such repeats logarithmic. */
        survey->room = prf_max(survey->room, 2 * (reach - profile->layout.part[PRF_NAMES].at));
        return;
    }
    survey->found = true;
    survey->home = *profile;
    survey->missing_pairs = missing;
}

static void consider_sparse_home(const struct surveyor *surveyor, const struct prf_profile *profile)
{
    const struct prf_deposit *const deposit = surveyor->deposit;
    struct prf_survey *const survey = surveyor->survey;
    survey->sparse_bytes += profile->layout.values_at + profile->value_data.size;
    if (surveyor->ran && !survey->found && !deposit->counts->tally.count &&
        !prf_is_temporal(deposit->module) &&
        prf_subset_fits(surveyor->ran, deposit->module, profile)) {
        survey->found = survey->found_sparse = true;
        survey->home = *profile;
    }
}

/* The magic number has no zero byte, so this stops where a header would start. */
static size_t skip_zeros(struct prf_span file, size_t at)
{
    enum { STEP = 256 };
    while (file.size - at >= STEP && prf_is_filled(file.data + at, STEP, 0))
        at += STEP;
    while (at < file.size && !file.data[at])
        at++;
    return at;
}

/* Deals with the profile at `*at`, and moves on to the next. */
static enum prf_refusal visit(struct surveyor *surveyor, size_t *at)
{
    const struct prf_span file = surveyor->view->bytes;
    struct prf_profile profile;
    if (prf_profile_open(&profile, prf_span_from(file, *at)))
        return PRF_FILE_DAMAGED;
    const bool cover = prf_is_cover(&profile);
    if (profile.layout.format != surveyor->deposit->format && !cover)
        return prf_profile_check_alone(&profile) ? PRF_FILE_DAMAGED : PRF_FILE_OF_OTHER_VERSION;

    const bool candidate = !cover && is_candidate(surveyor, &profile, *at);
    enum prf_finding finding = PRF_UNEXAMINED;
    if (cover)
        skip_values(&profile);
    else
        finding = classify(surveyor, &profile, *at, candidate);
    if (finding == PRF_DAMAGED)
        return PRF_FILE_DAMAGED;

    const size_t next = skip_zeros(file, *at + profile.layout.values_at + profile.value_data.size);
    if (cover && next == file.size)
        surveyor->survey->end = *at;
    if (finding == PRF_OWN && candidate)
        consider_home(surveyor, &profile, *at, next);
    if (finding == PRF_OWN_SPARSE)
        consider_sparse_home(surveyor, &profile);
    surveyor->saw_own |= finding >= PRF_OWN;
    surveyor->saw_other |= !cover && finding < PRF_OWN;
    *at = next;
    return PRF_ACCEPTED;
}

void prf_survey(struct prf_survey *survey, const struct prf_deposit *deposit,
                const struct prf_subset *ran, const struct prf_view *view)
{
    struct surveyor surveyor = {survey, deposit, ran, view, false, false};
    *survey = (struct prf_survey){.end = view->bytes.size};
    for (size_t at = 0; at < view->bytes.size && !survey->refusal;)
        survey->refusal = visit(&surveyor, &at);
    if (survey->refusal || survey->found)
        return;
    if (deposit->exclusive && surveyor.saw_other && !surveyor.saw_own)
        survey->refusal = PRF_FILE_OF_OTHER_MODULE;
    else if (prf_is_temporal(deposit->module) && deposit->pool && survey->end &&
             deposit->known_at == PRF_NOWHERE)
        survey->refusal = PRF_FILE_OF_OTHER_TRACE;
}
