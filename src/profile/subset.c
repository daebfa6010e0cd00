#include "profile/profile.h"

static inline bool has_counts(const struct prf_array *array, struct prf_range range)
{
    if (!range.size)
        return false;
    /* Nearly every function is settled here, without a call. */
    const size_t chunk = range.at / PRF_CHUNK_SIZE;
    if (array->chunks && !array->chunks[chunk].counted &&
        (range.at + range.size - 1) / PRF_CHUNK_SIZE == chunk)
        return false;
    return !prf_array_is_uncounted(array, range.at, range.size);
}

/* The first counter from `at` on that is not zero, or the size of the area. */
static size_t next_count(const struct prf_array *counters, struct prf_counted_range *range,
                         size_t at)
{
    enum { LINE = 64 };
    do {
        const size_t end = range->at + range->size;
        if (!range->data)
            continue;
        for (at = prf_max(at, range->at);
             at + LINE <= end && prf_is_filled(range->data + (at - range->at), LINE, 0);)
            at += LINE;
        for (; at < end; at += sizeof(uint64_t))
            if (prf_load_u64(range->data + (at - range->at)))
                return at;
    } while (prf_next_range(counters, range, counters->size));
    return counters->size;
}

/* With records in order: one from `index` on that starts at or before that counter, and near it. */
static size_t skip_to_count(const struct prf_records *records, const struct prf_array *counters,
                            const uint32_t *guide, struct prf_counted_range *range, size_t index)
{
    size_t start = prf_record_at(records, index).counters_at, end = counters->size;
    const size_t at = next_count(counters, range, start);
    if (at == end)
        return records->count;
    if (guide)
        return prf_max(index, guide[at / PRF_LINE_SIZE]);
    /* Each look is a cache miss, so most are where an even spread would put it. */
    for (size_t beyond = records->count, round = 0;; round++) {
        /* Each record has a counter, which bounds how far on it can be. */
        const size_t most = prf_min(beyond - index - 1, (at - start) / sizeof(uint64_t));
        if (!most)
            return index;
        const size_t step =
            round % 3 == 2 ? most / 2 : (at - start) / ((end - start) / (beyond - index));
        const size_t guess = index + prf_max(1, prf_min(step, most));
        const size_t found = prf_record_at(records, guess).counters_at;
        if (found <= at)
            index = guess, start = found;
        else
            beyond = guess, end = found;
    }
}

void prf_subset_expect_many(struct prf_subset *subset, const struct prf_module *module)
{
    const size_t lines = prf_array_chunks(module->array) * (PRF_CHUNK_SIZE / PRF_LINE_SIZE);
    if (subset->guide.data || !module->traits.in_order)
        return;
    subset->guide = prf_allocate(lines * sizeof(uint32_t));
    uint32_t *const guide = (uint32_t *)(void *)subset->guide.data;
    for (size_t i = 1, line = 0; guide && line < lines; i++) {
        const size_t next =
            i < module->records.count ? prf_record_at(&module->records, i).counters_at : SIZE_MAX;
        for (; line < lines && line * PRF_LINE_SIZE < next; line++)
            guide[line] = (uint32_t)(i - 1);
    }
}

/* Each record is a cache miss, and here those overlap. */
static void fetch_records(const struct prf_records *records, const struct prf_array *counters,
                          const uint32_t *guide)
{
    for (size_t at = 0; at < counters->size; at += PRF_CHUNK_SIZE)
        for (uint64_t rest = prf_counted_lines(counters, at); rest; rest &= rest - 1) {
            const size_t index = guide[at / PRF_LINE_SIZE + prf_lowest_bit(rest)];
            __builtin_prefetch(prf_record_bytes(records, index));
            __builtin_prefetch(prf_record_bytes(records, index + 1));
            __builtin_prefetch(prf_record_bytes(records, prf_min(index + 2, records->count)));
        }
}

bool prf_subset_that_ran(struct prf_subset *subset, const struct prf_module *module,
                         const struct prf_array *array)
{
    const struct prf_records records = module->records;
    const struct prf_span memory =
        subset->memory.data ? subset->memory : prf_allocate(records.count * sizeof(uint32_t));
    uint32_t *const indices = (uint32_t *)(void *)memory.data;
    if (!indices)
        return false;
    size_t count = 0;
    const bool can_skip = module->traits.in_order && !array[PRF_BITMAP_ARRAY].size &&
                          array[PRF_COUNTER_ARRAY].rule == PRF_ADD_WORDS;
    const uint32_t *const guide = (const uint32_t *)(const void *)subset->guide.data;
    struct prf_counted_range range = {0};
    if (guide)
        fetch_records(&records, &array[PRF_COUNTER_ARRAY], guide);
    for (size_t i = 0; i < records.count; i++) {
        if (can_skip && (i = skip_to_count(&records, &array[PRF_COUNTER_ARRAY], guide, &range,
                                           i)) == records.count)
            break;
        const struct prf_record record = prf_record_at(&records, i);
        if (has_counts(&array[PRF_COUNTER_ARRAY],
                       prf_range_of(module, &record, PRF_COUNTER_ARRAY)) ||
            has_counts(&array[PRF_BITMAP_ARRAY], prf_range_of(module, &record, PRF_BITMAP_ARRAY)))
            indices[count++] = (uint32_t)i;
    }
    /* Old readers stumble over a profile without records. */
    if (!count)
        indices[count++] = 0;
    *subset = (struct prf_subset){indices, count, memory, subset->guide};
    return true;
}

void prf_subset_free(struct prf_subset *subset)
{
    prf_release(&subset->memory);
    prf_release(&subset->guide);
}

/* Finds `ours` among the profile's records from `*next` on. Both are in the module's order. */
static bool find(const struct prf_profile *profile, size_t *next, struct prf_record ours,
                 struct prf_record *theirs)
{
    prf_record_narrow(&ours, profile->layout.format);
    while (*next < profile->records.count) {
        *theirs = prf_record_at(&profile->records, (*next)++);
        if (prf_same_function(&ours, theirs))
            return true;
    }
    return false;
}

bool prf_subset_fits(const struct prf_subset *subset, const struct prf_module *module,
                     const struct prf_profile *profile)
{
    struct prf_record theirs;
    for (size_t i = 0, next = 0; i < subset->count; i++)
        if (!find(profile, &next, prf_record_at(&module->records, subset->indices[i]), &theirs))
            return false;
    return true;
}

void prf_subset_merge_out(const struct prf_subset *subset, const struct prf_module *module,
                          const struct prf_array *array, const struct prf_profile *profile)
{
    struct prf_record theirs;
    for (size_t i = 0, next = 0; i < subset->count; i++) {
        const struct prf_record ours = prf_record_at(&module->records, subset->indices[i]);
        if (!find(profile, &next, ours, &theirs))
            return;
        for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
            const struct prf_range into = prf_range_of(module, &theirs, kind);
            prf_array_merge_out(&array[kind], prf_range_of(module, &ours, kind).at, into.size,
                                prf_profile_part(profile, prf_part_of_array(kind)).data + into.at);
        }
    }
}
