#include "output/examine.h"

/* A profile that is nearly ours is either another program's, which must stay, or ours and
 * damaged, perhaps in the compressed names where no check of ours could see it. */
static bool is_damaged_twin(const struct prf_deposit *deposit, const struct prf_profile *profile,
                            enum prf_likeness likeness)
{
    if (likeness == PRF_OTHER_MODE)
        return deposit->pool && deposit->format->signs_version;
    const struct prf_span id = deposit->module->build_id;
    const bool has_ids = id.size && prf_has_field(deposit->format, PRF_IDS_SIZE);
    if (has_ids && !prf_span_equal(profile->build_id, id))
        return false;
    return likeness >= (has_ids ? PRF_SAME_SIZES : PRF_SAME_RECORDS);
}

/* A merge must not cost more as the module grows, so each looks at one stretch of a large pool. */
static bool has_impossible_count(const struct prf_profile *profile)
{
    enum { STRETCH = 512 * 1024 };
    const size_t stretches = profile->layout.part[PRF_COUNTERS].size / STRETCH + 1;
    const size_t chosen = stretches > 1 ? (size_t)(prf_os_nanoseconds() / 1000 % stretches) : 0;
    return !prf_profile_counts_are_possible(profile, (struct prf_range){chosen * STRETCH, STRETCH});
}

enum prf_finding prf_examine(const struct prf_deposit *deposit, struct prf_profile *profile,
                             bool sealed)
{
    const struct prf_module *const module = deposit->module;
    const enum prf_likeness likeness =
        sealed ? PRF_SAME_MODULE : prf_profile_likeness(profile, module, PRF_SAME_MODULE);
    if (likeness == PRF_SAME_MODULE && deposit->pool && has_impossible_count(profile))
        return PRF_DAMAGED;
    if (likeness == PRF_SAME_MODULE)
        return module->traits.has_sites && prf_profile_check_values(profile, &module->records)
                   ? PRF_DAMAGED
                   : PRF_OWN;
    if (is_damaged_twin(deposit, profile, likeness) || prf_profile_check_alone(profile))
        return PRF_DAMAGED;
    const bool is_sparse = likeness == PRF_SAME_MODE &&
                           profile->records.count < module->records.count &&
                           prf_span_equal(prf_profile_part(profile, PRF_NAMES), module->names);
    return is_sparse ? PRF_OWN_SPARSE : PRF_OTHER;
}
