#include "core/interval.h"

#include "core/host.h"

const char *prf_interval_obstacle(const struct prf_module *module)
{
    if (module->area[PRF_BITMAP_AREA].size)
        return "MC/DC bits cannot be subtracted";
    if (module->area[PRF_COUNTER_AREA].rule != PRF_ADD_WORDS)
        return "one-byte counters cannot be subtracted";
    if (prf_is_temporal(module))
        return "first-call orders cannot be subtracted";
    return module->records.count ? NULL : "a correlated module has no records to choose from";
}

/* Turns a copy of the counters into what they have gained. False if that is nothing. */
static bool subtract(uint8_t *counts, uint8_t *start, size_t size, bool exposed)
{
    uint64_t any = 0;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t now = prf_load_u64(counts + at), before = prf_load_u64(start + at);
        /* Racing threads can make a counter go back too, though never to zero. */
        if (now < before)
            prf_store_u64(start + at, exposed ? 0 : now);
        const uint64_t gain = now - prf_load_u64(start + at);
        prf_store_u64(counts + at, gain);
        any |= gain;
    }
    return any != 0;
}

bool prf_interval_measure(struct prf_interval *interval, const struct prf_module *module,
                          const struct prf_format *format, bool exposed)
{
    const struct prf_area *const counters = &module->area[PRF_COUNTER_AREA];
    const size_t size = counters->size, chunks = prf_area_chunks(counters);
    if (interval->memory.size != 2 * size + chunks) {
        prf_release(&interval->memory);
        if (!(interval->memory = prf_allocate(2 * size + chunks)).data)
            return false;
    }
    uint8_t *const start = interval->memory.data, *const news = start + size,
                   *const busy = news + size;
    const bool direct = !counters->less && !counters->gap.size;
    interval->ran = false;
    for (size_t chunk = 0, at = 0; chunk < chunks; chunk++, at += PRF_CHUNK_SIZE) {
        const size_t length = prf_min(size - at, PRF_CHUNK_SIZE);
        busy[chunk] = !direct || !prf_span_equal((struct prf_span){counters->data + at, length},
                                                 (struct prf_span){start + at, length});
        if (busy[chunk]) {
            prf_area_read(counters, at, length, news + at);
            busy[chunk] = subtract(news + at, start + at, length, exposed);
        }
        interval->ran |= busy[chunk];
    }
    interval->news[PRF_COUNTER_AREA] =
        (struct prf_area){news, size, .rule = PRF_ADD_WORDS, .busy = busy};
    prf_tally_free(&interval->values_now);
    prf_tally_free(&interval->new_values);
    return prf_tally_take(&interval->values_now, module, format) &&
           prf_tally_difference(&interval->new_values, &interval->values_now,
                                &interval->values_at_start);
}

void prf_interval_advance(struct prf_interval *interval)
{
    const struct prf_area *const news = &interval->news[PRF_COUNTER_AREA];
    const struct prf_tally old = interval->values_at_start;
    prf_area_merge_out(news, 0, news->size, interval->memory.data);
    interval->values_at_start = interval->values_now;
    interval->values_now = old;
}

void prf_interval_free(struct prf_interval *interval)
{
    prf_release(&interval->memory);
    prf_tally_free(&interval->values_at_start);
    prf_tally_free(&interval->values_now);
    prf_tally_free(&interval->new_values);
}
