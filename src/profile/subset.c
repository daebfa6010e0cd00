/* Lists the functions that ran, and merges their counts into a sparse profile. */
#include "profile/profile.h"

static inline bool has_counts(const struct prf_array *array, struct prf_range range)
{
    if (!range.size)
        return false;
    /* Nearly every function lies in one uncounted chunk, which takes no call to see. */
    const size_t chunk = range.at / PRF_CHUNK_SIZE;
    if (array->chunks && !array->chunks[chunk].counted &&
        (range.at + range.size - 1) / PRF_CHUNK_SIZE == chunk)
        return false;
    return !prf_array_is_uncounted(array, range.at, range.size);
}

/* The offset of the first counter from `at` on that is not zero, or the size of the array. */
static size_t next_count(const struct prf_array *counters, struct prf_counted_range *range,
                         size_t at)
{
    do {
        const size_t end = range->at + range->size;
        for (at = prf_max(at, range->at); at < end; at += sizeof(uint64_t))
            if (prf_load_u64(range->data + (at - range->at)))
                return at;
    } while (prf_next_range(counters, range, counters->size));
    return counters->size;
}

/* Skips from record `index` towards the next one that ran, never past it. They must be in order. */
static size_t skip_to_count(const struct prf_records *records, const struct prf_array *counters,
                            const uint32_t *guide, struct prf_counted_range *range, size_t index)
{
    size_t start = prf_record_at(records, index).counters_at, end = counters->size;
    const size_t at = next_count(counters, range, start);
    if (at == end)
        return records->count;
    if (guide)
        return prf_max(index, guide[at / PRF_LINE_SIZE]);
    /* Each probe is a cache miss, so two in three interpolate, and only the third bisects. */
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

/* Each record that ran is a cache miss. Prefetching them all overlaps the misses. */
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
    /* Old readers fail on a profile without records. */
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

/* Finds each function of `subset` in the profile, and merges its counts there if `array` is given.
 * Both are in the module's order. False if one is missing. */
static bool match_functions(const struct prf_subset *subset, const struct prf_module *module,
                            const struct prf_array *array, const struct prf_profile *profile)
{
    for (size_t i = 0, next = 0; i < subset->count; i++) {
        const struct prf_record ours =
            prf_record_as(&module->records, subset->indices[i], profile->layout.format);
        struct prf_record theirs;
        do {
            if (next == profile->records.count)
                return false;
            theirs = prf_record_at(&profile->records, next++);
        } while (!prf_same_function(&ours, &theirs));
        for (enum prf_array_kind kind = 0; array && kind < PRF_ARRAYS; kind++) {
            const struct prf_range into = prf_range_of(module, &theirs, kind);
            prf_array_merge_out(&array[kind], prf_range_of(module, &ours, kind).at, into.size,
                                prf_profile_part(profile, prf_part_of_array(kind)).data + into.at);
        }
    }
    return true;
}

bool prf_subset_fits(const struct prf_subset *subset, const struct prf_module *module,
                     const struct prf_profile *profile)
{
    return match_functions(subset, module, NULL, profile);
}

void prf_subset_merge_out(const struct prf_subset *subset, const struct prf_module *module,
                          const struct prf_array *array, const struct prf_profile *profile)
{
    match_functions(subset, module, array, profile);
}
