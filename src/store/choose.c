/* Walks a file's profiles, checks them, and chooses the one that a request's counts go to. */
#include "store/private.h"

enum { FIRST_FEW = 32, FIRST_SLOTS = 4, PROBES = 8 };

static size_t file_size(const struct prf_search *search)
{
    return search->view->start + search->view->bytes.size;
}

static bool open_at(const struct prf_search *search, struct prf_profile *profile, size_t at)
{
    return prf_scan_open(profile, search->view->bytes, at - search->view->start);
}

static size_t next_after(const struct prf_search *search, struct prf_profile *profile,
                         bool examined)
{
    return search->view->start + prf_scan_next(profile, search->view->bytes, examined);
}

/* A slot's owner counts without locks, and would undo additions to its counters. */
static bool counters_are_free(const struct prf_search *search, size_t at)
{
    return at != search->request->slot_at &&
           !prf_os_is_locked(&search->opened->file, prf_slot_lock_place(search->opened, at), false);
}

static void consider(const struct prf_search *search, struct prf_choice *choice, size_t at,
                     size_t next)
{
    const struct prf_module *const module = search->request->module;
    const struct prf_profile *const profile = &choice->current;
    const struct prf_value_list *const values = search->request->counts.value_list;
    choice->has_values =
        values && prf_value_list_translate(&choice->values, values, module, profile);
    const size_t missing =
        prf_value_list_missing(&choice->values, profile->value_data, prf_value_limit(module));
    const size_t reach = prf_growth_reach(profile, missing);
    if (missing && (search->request->unlocked || (next < file_size(search) && at + reach > next))) {
        /* The values cannot grow here, so a new profile is appended, with room to spare. */
        choice->room = prf_max(choice->room, 2 * (reach - profile->layout.part[PRF_NAMES].at));
        return;
    }
    choice->found = true;
    choice->chosen = *profile;
    choice->missing_pairs = missing;
}

static void consider_sparse(const struct prf_search *search, struct prf_choice *choice)
{
    const struct prf_request *const request = search->request;
    const struct prf_profile *const profile = &choice->current;
    choice->sparse_bytes += profile->layout.values_at + profile->value_data.size;
    if (search->ran && !choice->found && request->counts.value_list &&
        !request->counts.value_list->count && !prf_is_temporal(request->module) &&
        prf_subset_fits(search->ran, request->module, profile)) {
        choice->found = choice->found_sparse = choice->has_values = true;
        choice->chosen = *profile;
    }
}

PRF_OWN_FRAME static bool has_other_layout(const struct prf_profile *profile,
                                           const struct prf_module *module)
{
    struct prf_module other = *module;
    return prf_module_switch_layout(&other) &&
           prf_profile_match(profile, &other, PRF_SAME_MODULE) == PRF_SAME_MODULE;
}

/* Deals with the current profile, which is of the request's version. Returns where the next is. */
static size_t visit(const struct prf_search *search, struct prf_choice *choice, size_t at)
{
    const struct prf_request *const request = search->request;
    const struct prf_module *const module = request->module;
    struct prf_profile *const profile = &choice->current;
    const bool slot = prf_is_slot(&profile->layout, at, request->page_size);
    const bool has_counters = request->claim || request->counts.array[PRF_COUNTER_ARRAY].data;
    const bool alike =
        prf_profile_match(profile, module, PRF_SAME_SIZES) == PRF_SAME_SIZES &&
        (slot || !request->claim) &&
        (at == search->sealed_at ||
         prf_fingerprint(prf_profile_part(profile, PRF_NAMES)) == prf_fingerprint(module->names));
    const bool candidate = alike && !choice->found &&
                           (!prf_is_temporal(module) || at == request->last_written_at) &&
                           (!slot || !has_counters || counters_are_free(search, at));
    /* Slots can be many, so each is checked by the process that uses it. */
    const bool thorough = request->one_module || (request->pool && !(alike && slot));
    const bool maybe_sparse =
        search->ran &&
        (request->trim || profile->layout.part[PRF_NAMES].size == module->names.size);
    const bool just_checked = candidate && request->just_checked && at == request->last_written_at;
    const bool examined = !just_checked && (candidate || thorough || maybe_sparse);
    const enum prf_finding finding =
        examined       ? prf_scan_examine(profile, module, request->pool,
                                          alike && at == search->sealed_at, request->trim != NULL)
        : just_checked ? PRF_OWN
                       : PRF_UNEXAMINED;
    if (finding == PRF_DAMAGED) {
        choice->refusal = PRF_FILE_DAMAGED;
        return at;
    }
    const size_t next = next_after(search, profile, examined);
    choice->slots += alike && slot;
    choice->slot_bytes += alike && slot ? next - at : 0;
    if (finding == PRF_OWN && candidate)
        consider(search, choice, at, next);
    if (finding == PRF_OWN_SPARSE)
        consider_sparse(search, choice);
    choice->saw_own |=
        finding >= PRF_OWN || (request->one_module && has_other_layout(profile, module));
    choice->saw_foreign |= finding < PRF_OWN;
    return next;
}

/* Trying every slot would make a thousand workers take quadratic time. Slots that were appended in
 * turn are `stride` apart, so a few are tried at random, from `at` on. False if the file is not
 * like that, and has to be walked. */
static bool probe_slots(const struct prf_search *search, struct prf_choice *choice, size_t at,
                        size_t stride)
{
    const size_t rest = file_size(search) - at, count = rest / stride;
    const size_t slots = choice->slots, slot_bytes = choice->slot_bytes;
    const bool is_full = slot_bytes + rest + stride > PRF_MAX_SLOT_BYTES;
    if (count <= PROBES || (rest % stride && !is_full))
        return false;
    for (size_t i = 0; i < PROBES && !choice->found && !choice->refusal; i++) {
        const size_t place = at + (i ? (size_t)(prf_os_random() % count) : count - 1) * stride;
        if (open_at(search, &choice->current, place) &&
            choice->current.layout.format == search->request->format)
            visit(search, choice, place);
    }
    const bool is_regular = choice->slots - slots > PROBES / 2;
    choice->slots = slots + (is_regular ? count : 0);
    choice->slot_bytes = slot_bytes + (is_regular ? rest : 0);
    return is_regular || choice->found;
}

void prf_choose(const struct prf_search *search, struct prf_choice *choice)
{
    const struct prf_request *const request = search->request;
    struct prf_profile *const profile = &choice->current;
    choice->end = file_size(search);
    if (request->unlocked) {
        if (open_at(search, profile, request->last_written_at) &&
            profile->layout.format == request->format)
            visit(search, choice, request->last_written_at);
        return;
    }
    const size_t start = prf_search_start_of(request);
    choice->far = start && open_at(search, profile, start);
    for (size_t at = choice->far ? start : 0, seen = 0; at < file_size(search) && !choice->refusal;
         seen++) {
        if (!request->pool && (choice->far || seen >= FIRST_FEW) && choice->found)
            break;
        choice->far |= !request->pool && seen == FIRST_FEW;
        if (!open_at(search, profile, at)) {
            choice->refusal = PRF_FILE_DAMAGED;
        } else if (prf_is_placeholder(profile)) {
            const size_t next = next_after(search, profile, false);
            choice->end = next == file_size(search) ? at : choice->end;
            at = next;
        } else if (profile->layout.format != request->format) {
            choice->refusal =
                prf_profile_check_alone(profile) ? PRF_FILE_DAMAGED : PRF_OTHER_VERSION;
        } else {
            const size_t here = at, slots = choice->slots;
            at = visit(search, choice, here);
            if (request->claim && !choice->refusal && choice->slots == FIRST_SLOTS &&
                slots < FIRST_SLOTS &&
                (choice->found || probe_slots(search, choice, at, at - here)))
                break;
        }
    }
    if (choice->refusal || choice->found)
        return;
    if (request->claim && choice->slots >= PRF_MIN_SLOTS &&
        choice->slot_bytes + choice->slot_bytes / choice->slots > PRF_MAX_SLOT_BYTES)
        choice->refusal = PRF_NO_SLOT;
    else if (request->one_module && choice->saw_foreign && !choice->saw_own)
        choice->refusal = PRF_OTHER_MODULE;
    else if (prf_is_temporal(request->module) && request->pool && choice->end &&
             request->last_written_at == PRF_NOWHERE)
        choice->refusal = PRF_OTHER_TRACE;
}
