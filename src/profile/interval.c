#include "profile/profile.h"

const char *prf_interval_obstacle(const struct prf_module *module)
{
    if (module->array[PRF_BITMAP_ARRAY].size)
        return "MC/DC bits cannot be subtracted";
    if (module->array[PRF_COUNTER_ARRAY].rule != PRF_ADD_WORDS)
        return "one-byte counters cannot be subtracted";
    if (prf_is_temporal(module))
        return "first-call orders cannot be subtracted";
    return module->records.count ? NULL : "a correlated module has no records to choose from";
}

/* False if the counters have gained nothing. */
static bool subtract(uint8_t *gains, const uint8_t *counts, uint8_t *start, size_t size,
                     bool program_may_write)
{
    uint64_t any = 0;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t now = prf_load_u64(counts + at), before = prf_load_u64(start + at);
        /* Racing threads can make a counter go back too, though never to zero. */
        if (now < before)
            prf_store_u64(start + at, program_may_write ? 0 : now);
        const uint64_t gain = now - prf_load_u64(start + at);
        prf_store_u64(gains + at, gain);
        any |= gain;
    }
    return any != 0;
}

/* Packs what the chunk at `at` has gained into `gains`, and returns which lines those are. */
static uint64_t measure_chunk(const struct prf_array *counters, size_t at, uint8_t *start,
                              uint8_t *gains, bool program_may_write)
{
    const size_t size = prf_min(counters->size - at, PRF_CHUNK_SIZE);
    const uint8_t *now = counters->data + at;
    if (!prf_array_is_plain(counters)) {
        prf_array_read(counters, at, size, gains);
        now = gains;
    }
    uint64_t gained = 0;
    for (uint64_t rest = prf_differing_lines(now, start, size); rest; rest &= rest - 1) {
        const uint64_t line = rest & -rest;
        const size_t offset = prf_lowest_bit(rest) * PRF_LINE_SIZE;
        if (subtract(gains, now + offset, start + offset, prf_min(size - offset, PRF_LINE_SIZE),
                     program_may_write)) {
            gained |= line;
            gains += PRF_LINE_SIZE;
        }
    }
    return gained;
}

/* For each chunk, the sum of its counters at the start. */
static uint64_t *sums_of(const struct prf_interval *interval, const struct prf_array *counters)
{
    return (uint64_t *)(void *)(interval->memory.data + interval->memory.size) -
           prf_array_chunks(counters);
}

static size_t memory_for(const struct prf_array *counters)
{
    return prf_array_chunks(counters) *
           (2 * PRF_CHUNK_SIZE + sizeof(struct prf_chunk) + sizeof(uint64_t));
}

static void note_sum(const struct prf_interval *interval, const struct prf_array *counters,
                     size_t i)
{
    sums_of(interval, counters)[i] =
        prf_sum(interval->memory.data + i * PRF_CHUNK_SIZE, PRF_CHUNK_SIZE);
}

bool prf_interval_measure(struct prf_interval *interval, const struct prf_module *module,
                          const struct prf_format *format, bool program_may_write)
{
    const struct prf_array *const counters = &module->array[PRF_COUNTER_ARRAY];
    const size_t size = counters->size, room = prf_array_chunks(counters) * PRF_CHUNK_SIZE;
    const size_t needed = memory_for(counters);
    if (interval->memory.size != needed) {
        prf_release(&interval->memory);
        if (!(interval->memory = prf_allocate(needed)).data)
            return false;
    }
    uint8_t *const start = interval->memory.data, *const gains = start + room;
    struct prf_chunk *const chunks = (struct prf_chunk *)(void *)(gains + room);
    /* Counters that only ever rise have changed if their sum has, which takes half the reading. */
    const bool only_rise = !program_may_write && prf_array_is_plain(counters);
    size_t used = 0;
    for (size_t i = 0, at = 0; at < size; i++, at += PRF_CHUNK_SIZE) {
        const bool idle =
            only_rise && sums_of(interval, counters)[i] ==
                             prf_sum(counters->data + at, prf_min(size - at, PRF_CHUNK_SIZE));
        chunks[i] = (struct prf_chunk){
            idle ? 0 : measure_chunk(counters, at, start + at, gains + used, program_may_write),
            used};
        used += prf_count_bits(chunks[i].counted) * PRF_LINE_SIZE;
    }
    interval->ran = used != 0;
    interval->difference[PRF_COUNTER_ARRAY] =
        (struct prf_array){gains, size, .rule = PRF_ADD_WORDS, .packed = true, .chunks = chunks};
    prf_value_list_free(&interval->values_now);
    prf_value_list_free(&interval->new_values);
    return prf_value_list_take(&interval->values_now, module, format) &&
           prf_value_list_difference(&interval->new_values, &interval->values_now,
                                     &interval->values_at_start);
}

void prf_interval_advance(struct prf_interval *interval)
{
    const struct prf_array *const difference = &interval->difference[PRF_COUNTER_ARRAY];
    const struct prf_value_list old = interval->values_at_start;
    prf_array_merge_out(difference, 0, difference->size, interval->memory.data);
    for (size_t i = 0; i < prf_array_chunks(difference); i++)
        if (difference->chunks[i].counted)
            note_sum(interval, difference, i);
    interval->values_at_start = interval->values_now;
    interval->values_now = old;
}

bool prf_interval_spread(struct prf_interval *interval, const struct prf_array *counters)
{
    struct prf_span old = interval->memory;
    if (!old.data)
        return true;
    const struct prf_array wider = {.size = counters->size + counters->gap.size};
    const struct prf_span memory = prf_allocate(memory_for(&wider));
    if (!memory.data)
        return false;
    prf_array_spread(&(struct prf_array){.data = old.data, .size = counters->size}, counters->gap,
                     memory.data);
    interval->memory = memory;
    for (size_t i = 0; i < prf_array_chunks(&wider); i++)
        note_sum(interval, &wider, i);
    prf_subset_free(&interval->functions);
    prf_release(&old);
    return true;
}

void prf_interval_free(struct prf_interval *interval)
{
    prf_release(&interval->memory);
    prf_subset_free(&interval->functions);
    prf_value_list_free(&interval->values_at_start);
    prf_value_list_free(&interval->values_now);
    prf_value_list_free(&interval->new_values);
}
