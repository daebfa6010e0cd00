/* Steps through the profiles of a file, and tells whose each is. Nothing is changed. */
#include "store/private.h"

bool prf_scan_open(struct prf_profile *profile, struct prf_span file, size_t at)
{
    return at < file.size && !prf_profile_open(profile, prf_span_from(file, at));
}

/* A profile that is nearly ours is either another program's, which must stay, or ours and
 * damaged, perhaps in the compressed names where no check of ours could see it. */
static bool is_damaged_near_match(const struct prf_profile *profile,
                                  const struct prf_module *module, bool in_pool,
                                  enum prf_match_level match)
{
    if (match == PRF_OTHER_MODE)
        return in_pool && profile->layout.format->signs_version;
    const bool has_ids =
        module->build_id.size && prf_has_field(profile->layout.format, PRF_IDS_SIZE);
    if (has_ids && !prf_span_equal(profile->build_id, module->build_id))
        return false;
    return match >= (has_ids ? PRF_SAME_SIZES : PRF_SAME_RECORDS);
}

enum prf_finding prf_scan_examine(struct prf_profile *profile, const struct prf_module *module,
                                  bool in_pool, bool sealed, bool trims)
{
    const enum prf_match_level match =
        sealed ? PRF_SAME_MODULE : prf_profile_match(profile, module, PRF_SAME_MODULE);
    if (match == PRF_SAME_MODULE)
        return module->traits.has_sites && prf_profile_check_values(profile, &module->records)
                   ? PRF_DAMAGED
                   : PRF_OWN;
    if (is_damaged_near_match(profile, module, in_pool, match) || prf_profile_check_alone(profile))
        return PRF_DAMAGED;
    const bool is_sparse =
        match == PRF_SAME_MODE && profile->records.count < module->records.count &&
        (prf_span_equal(prf_profile_part(profile, PRF_NAMES), module->names) ||
         (trims && profile->records.count &&
          (!profile->build_id.size || prf_span_equal(profile->build_id, module->build_id))));
    return is_sparse ? PRF_OWN_SPARSE : PRF_FOREIGN;
}

size_t prf_scan_next(struct prf_profile *profile, struct prf_span file, bool examined)
{
    enum { STEP = 256 };
    if (!examined)
        profile->value_data.size =
            prf_skip_blocks(prf_span_from(profile->bytes, profile->layout.values_at));
    size_t at = (size_t)(profile->value_data.data - file.data) + profile->value_data.size;
    /* The magic number has no zero byte, so this stops where a header would start. */
    while (file.size - at >= STEP && prf_is_filled(file.data + at, STEP, 0))
        at += STEP;
    while (at < file.size && !file.data[at])
        at++;
    return at;
}

bool prf_is_slot(const struct prf_layout *layout, size_t at, size_t page_size)
{
    for (enum prf_part part = PRF_COUNTERS; part <= PRF_BITMAP; part++) {
        const size_t pages = prf_round_up(layout->part[part].size, page_size);
        if (pages && ((at + layout->part[part].at) % page_size ||
                      layout->part[part].at + pages > layout->part[part + 1].at))
            return false;
    }
    return layout->part[PRF_COUNTERS].size != 0;
}

bool prf_may_have_slot(struct prf_span file, size_t page_size)
{
    struct prf_profile profile;
    size_t at = 0;
    while (file.data && prf_scan_open(&profile, file, at) &&
           !prf_is_slot(&profile.layout, at, page_size))
        at = prf_scan_next(&profile, file, false);
    return at < file.size && file.size > page_size;
}

uint64_t prf_fingerprint(struct prf_span names)
{
    const size_t size = prf_min(names.size, PRF_NAMES_SAMPLE);
    uint64_t fingerprint = names.size;
    for (size_t at = 0, step; at < size; at += step) {
        step = size - at < sizeof(uint64_t) ? 1 : sizeof(uint64_t);
        fingerprint += step == 1 ? names.data[at] : prf_load_u64(names.data + at);
        fingerprint = (fingerprint ^ fingerprint >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return fingerprint;
}
