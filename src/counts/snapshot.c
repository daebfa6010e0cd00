/* Takes a snapshot: finds the cache lines of a module that have counts, and copies them. */
#include "counts/counts.h"

/* Below these sizes, a scan and prf_find_written_pages cost more than they save. */
enum { WORTH_SCANNING = PRF_CHUNK_SIZE, WORTH_ASKING = 256 * PRF_CHUNK_SIZE };

/* A chunk with more counted lines than this is quicker to copy whole. */
enum { MANY_LINES = 32 };

static void flag_range(void *context, size_t at, size_t size)
{
    const struct prf_snapshot *const snapshot = context;
    const struct prf_array *const counters = &snapshot->array[PRF_COUNTER_ARRAY];
    /* A range after the gap has a lower offset in the array. Flagging both places is harmless. */
    const size_t first = at - prf_min(at, counters->gap.size);
    const size_t last = prf_min(at + size - 1, counters->size - 1);
    for (struct prf_chunk *chunk = prf_chunk_at(snapshot, first);
         chunk <= prf_chunk_at(snapshot, last); chunk++)
        chunk->counted = UINT64_MAX;
}

/* After a dense chunk, one whose first eight lines all have counts is taken whole, unread. */
static bool starts_counted(const struct prf_array *counters, size_t at)
{
    return prf_is_plain_chunk(counters, at) &&
           prf_differing_lines(counters->data + at, NULL, 8 * PRF_LINE_SIZE) == 0xFF;
}

/* Samples a few pages. If all have counts, prf_find_written_pages would rule out too few. */
static bool seems_written_all_over(const struct prf_array *counters)
{
    enum { SAMPLES = 8 };
    const size_t step = prf_array_chunks(counters) / SAMPLES * PRF_CHUNK_SIZE;
    for (size_t i = 0; i < SAMPLES; i++)
        if (prf_array_is_uncounted(counters, i * step + step / 2, PRF_CHUNK_SIZE))
            return false;
    return true;
}

static bool is_as_before(const struct prf_array *now, size_t at, uint64_t lines,
                         const struct prf_array *before)
{
    return lines && before && before->packed && lines == prf_counted_lines(before, at) &&
           prf_is_plain_chunk(now, at) &&
           prf_same_lines(now->data + at, before->data + before->chunks[at / PRF_CHUNK_SIZE].at,
                          lines);
}

void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_array *arrays,
                       const void *image, const struct prf_array *before, struct prf_span scratch)
{
    prf_snapshot_forget_arrays(snapshot);
    prf_copy(snapshot->array, arrays, sizeof snapshot->array);
    struct prf_array *const counters = &snapshot->array[PRF_COUNTER_ARRAY];
    /* Byte counters are few, and start as 0xFF, while the scan looks for zeros. */
    if (counters->size < WORTH_SCANNING || counters->rule != PRF_ADD_WORDS || !counters->data)
        return;
    snapshot->chunks = prf_allocate(prf_array_chunks(counters) * sizeof *counters->chunks);
    if (!snapshot->chunks.data)
        return;
    prf_prefault(snapshot->chunks, snapshot->chunks.size);
    const struct prf_span section = {counters->data, counters->size + counters->gap.size};
    const bool narrowed =
        image && counters->size >= WORTH_ASKING && !seems_written_all_over(counters) &&
        prf_find_written_pages(section, image, arrays, scratch, flag_range, snapshot);
    bool dense = false;
    for (size_t at = 0; at < counters->size; at += PRF_CHUNK_SIZE) {
        struct prf_chunk *const chunk = prf_chunk_at(snapshot, at);
        if (narrowed && !chunk->counted)
            continue;
        const uint64_t counted = dense && starts_counted(counters, at)
                                     ? UINT64_MAX
                                     : prf_array_find_counts(counters, at);
        dense = prf_count_bits(counted) > MANY_LINES;
        chunk->counted = dense ? UINT64_MAX : counted;
        chunk->at = is_as_before(counters, at, chunk->counted, before) ? PRF_AS_BEFORE : 0;
    }
    counters->chunks = prf_chunk_at(snapshot, 0);
}

static size_t packed_size(const struct prf_array *counters)
{
    size_t lines = 0;
    for (size_t at = 0; counters->chunks && at < counters->size; at += PRF_CHUNK_SIZE)
        lines += prf_count_bits(prf_counted_lines(counters, at));
    return counters->chunks ? lines * PRF_LINE_SIZE : counters->size;
}

bool prf_snapshot_freeze(struct prf_snapshot *snapshot, bool with_reserve)
{
    struct prf_array *const counters = &snapshot->array[PRF_COUNTER_ARRAY];
    struct prf_array *const bitmap = &snapshot->array[PRF_BITMAP_ARRAY];
    const size_t counters_at = prf_round_up(bitmap->size, PRF_LINE_SIZE);
    const size_t used = counters_at + packed_size(counters);
    const size_t reserve = prf_round_up(counters->size, PRF_CHUNK_SIZE) + PRF_LONG_RANGE;
    const size_t room = with_reserve && counters->chunks ? reserve : 0;
    const size_t size =
        prf_worth_allocating(used) > used ? prf_worth_allocating(used + room) : used + room + !used;
    struct prf_span old = snapshot->copy, copy = prf_allocate(counters->size ? size : 0);
    if (!copy.data)
        return false;
    prf_prefault(copy, used);
    prf_array_read(bitmap, 0, bitmap->size, copy.data);
    if (!counters->chunks)
        prf_array_read(counters, 0, counters->size, copy.data + counters_at);
    for (size_t at = 0, place = 0; counters->chunks && at < counters->size; at += PRF_CHUNK_SIZE) {
        struct prf_chunk *const chunk = prf_chunk_at(snapshot, at);
        if (!chunk->counted)
            continue;
        prf_array_pack_chunk(counters, at, copy.data + counters_at + place, chunk->counted);
        chunk->at = place;
        place += prf_count_bits(chunk->counted) * PRF_LINE_SIZE;
    }
    *bitmap = (struct prf_array){copy.data, bitmap->size, .rule = bitmap->rule};
    *counters = (struct prf_array){copy.data + counters_at, counters->size, .rule = counters->rule,
                                   .packed = counters->chunks != NULL, .chunks = counters->chunks};
    snapshot->copy = copy;
    snapshot->used = used;
    prf_release(&old);
    return true;
}

bool prf_snapshot_spread(struct prf_snapshot *snapshot, const struct prf_array *arrays)
{
    struct prf_span old = snapshot->copy;
    if (!old.data)
        return true;
    size_t size = 0;
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++)
        size += arrays[kind].size + arrays[kind].gap.size;
    const struct prf_span copy = prf_allocate(size);
    if (!copy.data)
        return false;
    for (size_t kind = 0, at = 0; kind < PRF_ARRAYS; at += snapshot->array[kind++].size) {
        struct prf_array *const array = &snapshot->array[kind];
        const struct prf_gap gap = arrays[kind].gap;
        prf_array_read(array, 0, gap.at, copy.data + at);
        prf_array_read(array, gap.at, array->size - gap.at, copy.data + at + gap.at + gap.size);
        *array = (struct prf_array){copy.data + at, arrays[kind].size + gap.size,
                                    .rule = arrays[kind].rule};
    }
    snapshot->copy = copy;
    snapshot->used = size;
    prf_release(&snapshot->chunks);
    prf_release(&old);
    return true;
}

void prf_snapshot_forget_arrays(struct prf_snapshot *snapshot)
{
    prf_fill(snapshot->array, 0, sizeof snapshot->array);
    snapshot->used = 0;
    prf_release(&snapshot->chunks);
    prf_release(&snapshot->copy);
}

void prf_snapshot_free(struct prf_snapshot *snapshot)
{
    prf_snapshot_forget_arrays(snapshot);
    prf_value_list_free(&snapshot->value_list);
    snapshot->value_total = 0;
}
