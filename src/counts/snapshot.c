#include "counts/counts.h"
#include "os/features.h"

/* Below these sizes, finding what to skip costs more than it saves. */
enum { WORTH_SCANNING = PRF_CHUNK_SIZE, WORTH_ASKING = 256 * PRF_CHUNK_SIZE };

/* A chunk with more busy lines is quicker to take whole. */
enum { MANY_LINES = 32 };

static void flag_range(void *context, size_t at, size_t size)
{
    const struct prf_snapshot *const snapshot = context;
    const struct prf_area *const counters = &snapshot->area[PRF_COUNTER_AREA];
    /* A range after the gap lies that much lower in the area. Flagging both places is harmless. */
    const size_t first = at - prf_min(at, counters->gap.size);
    const size_t last = prf_min(at + size - 1, counters->size - 1);
    for (struct prf_chunk *chunk = prf_chunk_at(snapshot, first);
         chunk <= prf_chunk_at(snapshot, last); chunk++)
        chunk->busy = UINT64_MAX;
}

/* Where nearly all ran, the start of a chunk is enough to tell. */
static bool starts_busy(const struct prf_area *counters, size_t at)
{
    enum { LINES = 8 };
    return prf_is_plain_chunk(counters, at) &&
           prf_count_bits(prf_differing_lines(counters->data + at, NULL, LINES * PRF_LINE_SIZE)) ==
               LINES;
}

/* Asking which pages were written is of no use if nearly all were. These few pages say. */
static bool seems_written_all_over(const struct prf_area *counters)
{
    enum { SAMPLES = 8 };
    const size_t step = prf_area_chunks(counters) / SAMPLES * PRF_CHUNK_SIZE;
    for (size_t i = 0; i < SAMPLES; i++)
        if (prf_area_is_blank(counters, i * step + step / 2, PRF_CHUNK_SIZE))
            return false;
    return true;
}

static bool is_as_before(const struct prf_area *now, size_t at, uint64_t lines,
                         const struct prf_area *before)
{
    return lines && before && before->packed && lines == prf_busy_lines(before, at) &&
           prf_is_plain_chunk(now, at) &&
           prf_same_lines(now->data + at, before->data + before->chunks[at / PRF_CHUNK_SIZE].at,
                          lines);
}

void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_area *areas,
                       const void *image, const struct prf_area *before, struct prf_span scratch)
{
    prf_snapshot_forget_areas(snapshot);
    prf_copy(snapshot->area, areas, sizeof snapshot->area);
    struct prf_area *const counters = &snapshot->area[PRF_COUNTER_AREA];
    /* Byte counters are few, and their blanks are not zeros. */
    if (counters->size < WORTH_SCANNING || counters->rule != PRF_ADD_WORDS || !counters->data ||
        !(snapshot->chunks = prf_allocate(prf_area_chunks(counters) * sizeof *counters->chunks))
             .data)
        return;
    prf_os_prefault(snapshot->chunks, snapshot->chunks.size);
    const struct prf_span section = {counters->data, counters->size + counters->gap.size};
    const bool narrowed = image && counters->size >= WORTH_ASKING &&
                          !seems_written_all_over(counters) &&
                          prf_os_find_written(section, image, areas, scratch, flag_range, snapshot);
    bool dense = false;
    for (size_t at = 0; at < counters->size; at += PRF_CHUNK_SIZE) {
        struct prf_chunk *const chunk = prf_chunk_at(snapshot, at);
        if (narrowed && !chunk->busy)
            continue;
        const uint64_t busy =
            dense && starts_busy(counters, at) ? UINT64_MAX : prf_area_find_counts(counters, at);
        dense = prf_count_bits(busy) > MANY_LINES;
        chunk->busy = dense ? UINT64_MAX : busy;
        chunk->at = is_as_before(counters, at, chunk->busy, before) ? PRF_AS_BEFORE : 0;
    }
    counters->chunks = prf_chunk_at(snapshot, 0);
}

static size_t packed_size(const struct prf_area *counters)
{
    size_t lines = 0;
    for (size_t at = 0; counters->chunks && at < counters->size; at += PRF_CHUNK_SIZE)
        lines += prf_count_bits(prf_busy_lines(counters, at));
    return counters->chunks ? lines * PRF_LINE_SIZE : counters->size;
}

bool prf_snapshot_freeze(struct prf_snapshot *snapshot, bool with_reserve)
{
    struct prf_area *const counters = &snapshot->area[PRF_COUNTER_AREA];
    struct prf_area *const bitmap = &snapshot->area[PRF_BITMAP_AREA];
    const size_t counters_at = prf_round_up(bitmap->size, PRF_LINE_SIZE);
    const size_t used = counters_at + packed_size(counters);
    const size_t room =
        with_reserve && counters->chunks ? prf_reserve_for(counters) + PRF_LONG_RANGE : 0;
    const size_t size =
        prf_worth_allocating(used) > used ? prf_worth_allocating(used + room) : used + room + !used;
    struct prf_span old = snapshot->copy, copy = prf_allocate(counters->size ? size : 0);
    if (!copy.data)
        return false;
    prf_os_prefault(copy, used);
    prf_area_read(bitmap, 0, bitmap->size, copy.data);
    if (!counters->chunks)
        prf_area_read(counters, 0, counters->size, copy.data + counters_at);
    for (size_t at = 0, place = 0; counters->chunks && at < counters->size; at += PRF_CHUNK_SIZE) {
        struct prf_chunk *const chunk = prf_chunk_at(snapshot, at);
        if (!chunk->busy)
            continue;
        prf_area_pack_chunk(counters, at, copy.data + counters_at + place, chunk->busy);
        chunk->at = place;
        place += prf_count_bits(chunk->busy) * PRF_LINE_SIZE;
    }
    *bitmap = (struct prf_area){copy.data, bitmap->size, .rule = bitmap->rule};
    *counters = (struct prf_area){copy.data + counters_at, counters->size, .rule = counters->rule,
                                  .packed = counters->chunks != NULL, .chunks = counters->chunks};
    snapshot->copy = copy;
    snapshot->used = used;
    prf_release(&old);
    return true;
}

bool prf_snapshot_spread(struct prf_snapshot *snapshot, const struct prf_area *areas)
{
    struct prf_span old = snapshot->copy;
    if (!old.data)
        return true;
    size_t size = 0;
    for (size_t kind = 0; kind < PRF_AREAS; kind++)
        size += areas[kind].size + areas[kind].gap.size;
    const struct prf_span copy = prf_allocate(size);
    if (!copy.data)
        return false;
    for (size_t kind = 0, at = 0; kind < PRF_AREAS; at += snapshot->area[kind++].size) {
        const struct prf_area *const area = &areas[kind];
        prf_area_spread(&snapshot->area[kind], area->gap, copy.data + at);
        snapshot->area[kind] =
            (struct prf_area){copy.data + at, area->size + area->gap.size, .rule = area->rule};
    }
    snapshot->copy = copy;
    snapshot->used = size;
    prf_release(&snapshot->chunks);
    prf_release(&old);
    return true;
}

void prf_snapshot_forget_areas(struct prf_snapshot *snapshot)
{
    prf_fill(snapshot->area, 0, sizeof snapshot->area);
    snapshot->used = 0;
    prf_release(&snapshot->chunks);
    prf_release(&snapshot->copy);
}

void prf_snapshot_free(struct prf_snapshot *snapshot)
{
    prf_snapshot_forget_areas(snapshot);
    prf_tally_free(&snapshot->tally);
    snapshot->value_total = 0;
}
