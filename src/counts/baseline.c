#include "counts/counts.h"
#include "os/features.h"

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

enum prf_change prf_baseline_compare(struct prf_snapshot *now, const struct prf_snapshot *before,
                                     bool narrow, bool exposed)
{
    enum prf_change change = PRF_UNCHANGED;
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const area = &now->area[kind], *const old = &before->area[kind];
        if (!old->data && !prf_area_is_blank(area, 0, area->size))
            change = PRF_COUNTED;
        for (size_t at = 0; area->data && old->data && at < area->size; at += PRF_CHUNK_SIZE) {
            const uint64_t either = prf_busy_lines(area, at) | prf_busy_lines(old, at);
            const bool same = area->chunks && prf_chunk_at(now, at)->at == PRF_AS_BEFORE;
            uint64_t changed = 0, rest = same ? 0 : either;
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
                prf_chunk_at(now, at)->busy = changed;
        }
    }
    return change;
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

/* A chunk that gains lines moves to the end of the copy. Once only the reserve is left there, it
 * gets all its lines, and so never moves again. */
static void widen(struct prf_snapshot *baseline, size_t at, uint64_t lines)
{
    const struct prf_area *const counters = &baseline->area[PRF_COUNTER_AREA];
    uint8_t *const place = baseline->copy.data + baseline->used;
    if (baseline->copy.size - baseline->used < prf_reserve_for(counters) + PRF_CHUNK_SIZE)
        lines = UINT64_MAX;
    prf_area_pack_chunk(counters, at, place, lines);
    baseline->used += prf_count_bits(lines) * PRF_LINE_SIZE;
    *prf_chunk_at(baseline, at) = (struct prf_chunk){lines, (size_t)(place - counters->data)};
}

PRF_OWN_FRAME static bool repack(struct prf_snapshot *baseline, bool with_reserve)
{
    /* A child that is forked meanwhile must not find it half moved. */
    struct prf_snapshot moving = {0};
    move_areas(&moving, baseline);
    const bool moved = prf_snapshot_freeze(&moving, with_reserve);
    move_areas(baseline, &moving);
    return moved;
}

void prf_baseline_shrink(struct prf_snapshot *baseline)
{
    if (baseline->copy.size > prf_worth_allocating(baseline->used) + PRF_CHUNK_SIZE)
        repack(baseline, false);
}

static bool take_in_lines(struct prf_snapshot *baseline, const struct prf_area *now)
{
    const struct prf_area *const counters = &baseline->area[PRF_COUNTER_AREA];
    for (size_t at = 0; counters->packed && at < counters->size; at += PRF_CHUNK_SIZE) {
        const uint64_t lines = prf_busy_lines(counters, at) | prf_busy_lines(now, at);
        if (lines == prf_busy_lines(counters, at))
            continue;
        if (baseline->copy.size - baseline->used < PRF_CHUNK_SIZE && !repack(baseline, true))
            return false;
        widen(baseline, at, lines);
    }
    return true;
}

bool prf_baseline_absorb(struct prf_snapshot *baseline, struct prf_snapshot *now)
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
    if (!take_in_lines(baseline, counters))
        return false;
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const from = &now->area[kind], *const to = &baseline->area[kind];
        for (size_t at = 0; at < from->size; at += PRF_CHUNK_SIZE)
            if (prf_busy_lines(from, at))
                prf_area_pack_chunk(from, at,
                                    to->data + (to->packed ? prf_chunk_at(baseline, at)->at : at),
                                    prf_busy_lines(to, at));
    }
    return true;
}
