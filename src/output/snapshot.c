#include "output/snapshot.h"

#include "os/features.h"

/* Below these sizes, finding what to skip costs more than it saves. */
enum { WORTH_SCANNING = PRF_CHUNK_SIZE, WORTH_ASKING = 256 * PRF_CHUNK_SIZE };

/* A chunk with more busy lines is quicker to take whole. */
enum { MANY_LINES = 16 };

static struct prf_chunk *chunk_at(const struct prf_snapshot *snapshot, size_t at)
{
    return (struct prf_chunk *)(void *)snapshot->chunks.data + at / PRF_CHUNK_SIZE;
}

static size_t end_of_chunk(const struct prf_area *area, size_t at)
{
    return prf_min(at + PRF_CHUNK_SIZE, area->size);
}

/* Whether the chunk at `at` is a whole one that can be read where it lies. */
static bool is_simple(const struct prf_area *area, size_t at)
{
    return prf_area_is_plain(area) && at + PRF_CHUNK_SIZE <= area->size;
}

static void flag_range(void *context, size_t at, size_t size)
{
    const struct prf_snapshot *const snapshot = context;
    const struct prf_area *const counters = &snapshot->area[PRF_COUNTER_AREA];
    /* A range after the gap lies that much lower in the area. Flagging both places is harmless. */
    const size_t first = at - prf_min(at, counters->gap.size);
    const size_t last = prf_min(at + size - 1, counters->size - 1);
    for (struct prf_chunk *chunk = chunk_at(snapshot, first); chunk <= chunk_at(snapshot, last);
         chunk++)
        chunk->busy = UINT64_MAX;
}

/* Where nearly all ran, the start of a chunk is enough to tell. */
static bool starts_busy(const struct prf_area *counters, size_t at)
{
    enum { START = MANY_LINES / 2 * PRF_LINE_SIZE };
    return is_simple(counters, at) &&
           prf_count_bits(prf_differing_lines(counters->data + at, NULL, START)) == MANY_LINES / 2;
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

void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_area *areas,
                       const void *image, struct prf_span scratch)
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
        struct prf_chunk *const chunk = chunk_at(snapshot, at);
        if (narrowed && !chunk->busy)
            continue;
        const uint64_t busy =
            dense && starts_busy(counters, at) ? UINT64_MAX : prf_area_busy_lines(counters, at);
        dense = prf_count_bits(busy) > MANY_LINES;
        chunk->busy = dense ? UINT64_MAX : busy;
    }
    counters->chunks = chunk_at(snapshot, 0);
}

static uint64_t busy_lines(const struct prf_area *area, size_t at)
{
    return !area->data ? 0 : area->chunks ? area->chunks[at / PRF_CHUNK_SIZE].busy : UINT64_MAX;
}

/* The quick way to tell for most chunks, which is not sure to. */
static bool is_surely_same(const struct prf_area *now, const struct prf_area *old, size_t at)
{
    const uint64_t lines = busy_lines(old, at);
    return is_simple(now, at) && old->packed && busy_lines(now, at) == lines &&
           prf_same_lines(now->data + at, old->data + old->chunks[at / PRF_CHUNK_SIZE].at, lines);
}

static enum prf_change compare_line(const struct prf_area *now, const struct prf_area *old,
                                    size_t at, bool exposed)
{
    uint64_t counts[PRF_LINE_SIZE / sizeof(uint64_t)] = {0};
    const struct prf_span line = {(uint8_t *)counts, prf_min(now->size - at, PRF_LINE_SIZE)};
    uint8_t *const before = prf_area_find(old, at);
    if (!before)
        return prf_area_is_blank(now, at, line.size) ? PRF_UNCHANGED : PRF_COUNTED;
    prf_area_read(now, at, line.size, line.data);
    for (size_t i = 0; now->rule == PRF_ADD_WORDS && i < line.size / sizeof *counts; i++)
        if (counts[i] < prf_load_u64(before + i * sizeof *counts) && (exposed || !counts[i]))
            return PRF_CLEARED;
    return prf_span_equal(line, (struct prf_span){before, line.size}) ? PRF_UNCHANGED : PRF_COUNTED;
}

enum prf_change prf_snapshot_compare(struct prf_snapshot *now, const struct prf_snapshot *before,
                                     bool narrow, bool exposed)
{
    enum prf_change change = PRF_UNCHANGED;
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const area = &now->area[kind], *const old = &before->area[kind];
        if (!old->data && !prf_area_is_blank(area, 0, area->size))
            change = PRF_COUNTED;
        for (size_t at = 0; area->data && old->data && at < area->size; at += PRF_CHUNK_SIZE) {
            const uint64_t either = busy_lines(area, at) | busy_lines(old, at);
            uint64_t changed = 0, rest = either && !is_surely_same(area, old, at) ? either : 0;
            for (; rest; rest &= rest - 1) {
                const size_t line_at = at + prf_lowest_bit(rest) * PRF_LINE_SIZE;
                const enum prf_change seen = line_at < area->size
                                                 ? compare_line(area, old, line_at, exposed)
                                                 : PRF_UNCHANGED;
                if (seen == PRF_CLEARED)
                    return PRF_CLEARED;
                changed |= seen ? rest & -rest : 0;
            }
            change |= changed != 0;
            if (narrow && either && area->chunks)
                chunk_at(now, at)->busy = changed;
        }
    }
    return change;
}

static size_t packed_size(const struct prf_area *counters)
{
    size_t lines = 0;
    for (size_t at = 0; counters->chunks && at < counters->size; at += PRF_CHUNK_SIZE)
        lines += prf_count_bits(busy_lines(counters, at));
    return counters->chunks ? lines * PRF_LINE_SIZE : counters->size;
}

/* Puts the busy lines of the chunk at `at` where a chunk with `lines` has them. */
static void copy_chunk(const struct prf_area *from, size_t at, uint8_t *to, uint64_t lines)
{
    if (is_simple(from, at) && lines == busy_lines(from, at)) {
        prf_pack_lines(to, from->data + at, lines);
        return;
    }
    for (struct prf_stretch part = {.at = at};
         prf_next_stretch(from, &part, end_of_chunk(from, at));) {
        const uint64_t below = (UINT64_C(1) << (part.at - at) / PRF_LINE_SIZE) - 1;
        prf_area_read(from, part.at, part.size,
                      to + prf_count_bits(lines & below) * PRF_LINE_SIZE + part.at % PRF_LINE_SIZE);
    }
}

static bool freeze(struct prf_snapshot *snapshot, size_t room)
{
    struct prf_area *const counters = &snapshot->area[PRF_COUNTER_AREA];
    struct prf_area *const bitmap = &snapshot->area[PRF_BITMAP_AREA];
    const size_t counters_at = prf_round_up(bitmap->size, PRF_LINE_SIZE);
    const size_t used = counters_at + packed_size(counters);
    /* Untouched room is free, but only in a mapping. */
    room += used < PRF_OWN_MAPPING ? PRF_LINE_SIZE : used / 4 + PRF_LONG_RANGE;
    const size_t size =
        prf_worth_allocating(used) > used ? prf_worth_allocating(used + room) : used + room;
    struct prf_span old = snapshot->copy, copy = prf_allocate(counters->size ? size : 0);
    if (!copy.data)
        return false;
    prf_os_prefault(copy, used);
    prf_area_read(bitmap, 0, bitmap->size, copy.data);
    if (!counters->chunks)
        prf_area_read(counters, 0, counters->size, copy.data + counters_at);
    for (size_t at = 0, place = 0; counters->chunks && at < counters->size; at += PRF_CHUNK_SIZE) {
        struct prf_chunk *const chunk = chunk_at(snapshot, at);
        if (!chunk->busy)
            continue;
        copy_chunk(counters, at, copy.data + counters_at + place, chunk->busy);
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

bool prf_snapshot_freeze(struct prf_snapshot *snapshot)
{
    return freeze(snapshot, 0);
}

static void move_areas(struct prf_snapshot *to, struct prf_snapshot *from)
{
    prf_snapshot_forget_areas(to);
    prf_copy(to->area, from->area, sizeof to->area);
    to->chunks = from->chunks;
    to->copy = from->copy;
    to->used = from->used;
    from->copy = from->chunks = (struct prf_span){0};
    prf_snapshot_forget_areas(from);
}

/* A chunk that gains lines moves to the end of the copy. Returns how much that takes. */
static size_t widen(struct prf_snapshot *baseline, const struct prf_area *now, bool only_measure)
{
    const struct prf_area *const counters = &baseline->area[PRF_COUNTER_AREA];
    size_t taken = 0;
    for (size_t at = 0; counters->chunks && at < counters->size; at += PRF_CHUNK_SIZE) {
        const uint64_t lines = busy_lines(counters, at) | busy_lines(now, at);
        if (lines == busy_lines(counters, at))
            continue;
        uint8_t *const place = baseline->copy.data + baseline->used;
        taken += prf_count_bits(lines) * PRF_LINE_SIZE;
        if (only_measure)
            continue;
        copy_chunk(counters, at, place, lines);
        baseline->used += prf_count_bits(lines) * PRF_LINE_SIZE;
        *chunk_at(baseline, at) = (struct prf_chunk){lines, (size_t)(place - counters->data)};
    }
    return taken;
}

PRF_OWN_FRAME static bool make_room(struct prf_snapshot *baseline, const struct prf_area *now)
{
    const size_t needed = widen(baseline, now, true);
    if (needed <= baseline->copy.size - baseline->used)
        return true;
    /* A child that is forked meanwhile must not find it half moved. */
    struct prf_snapshot moving = {0};
    move_areas(&moving, baseline);
    const bool moved = freeze(&moving, needed);
    move_areas(baseline, &moving);
    return moved;
}

bool prf_snapshot_absorb(struct prf_snapshot *baseline, struct prf_snapshot *now)
{
    const struct prf_area *const counters = &now->area[PRF_COUNTER_AREA];
    const struct prf_tally old = baseline->tally;
    baseline->tally = now->tally;
    baseline->value_total = now->value_total;
    now->tally = old;
    if (!counters->data)
        return true;
    if (!baseline->copy.data && now->copy.data)
        move_areas(baseline, now);
    if (!baseline->copy.data || !counters->data)
        return baseline->copy.data != NULL;
    if (!make_room(baseline, counters))
        return false;
    widen(baseline, counters, false);
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const from = &now->area[kind], *const to = &baseline->area[kind];
        for (size_t at = 0; at < from->size; at += PRF_CHUNK_SIZE)
            if (busy_lines(from, at))
                copy_chunk(from, at, to->data + (to->packed ? chunk_at(baseline, at)->at : at),
                           busy_lines(to, at));
    }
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
