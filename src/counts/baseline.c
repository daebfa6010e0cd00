#include "counts/counts.h"
#include "os/features.h"

static enum prf_change compare_line(const struct prf_array *now, const struct prf_array *old,
                                    size_t at, bool program_may_write)
{
    uint64_t counts[PRF_LINE_SIZE / sizeof(uint64_t)] = {0};
    const struct prf_span line = {(uint8_t *)counts, prf_min(now->size - at, PRF_LINE_SIZE)};
    uint8_t *const before = prf_array_find(old, at);
    if (!before)
        return prf_array_is_uncounted(now, at, line.size) ? PRF_UNCHANGED : PRF_COUNTED;
    prf_array_read(now, at, line.size, line.data);
    for (size_t i = 0; now->rule == PRF_ADD_WORDS && i < line.size / sizeof *counts; i++)
        if (counts[i] < prf_load_u64(before + i * sizeof *counts) &&
            (program_may_write || !counts[i]))
            return PRF_CLEARED;
    return prf_span_equal(line, (struct prf_span){before, line.size}) ? PRF_UNCHANGED : PRF_COUNTED;
}

enum prf_change prf_baseline_compare(struct prf_snapshot *now, const struct prf_snapshot *before,
                                     bool narrow, bool program_may_write)
{
    enum prf_change change = PRF_UNCHANGED;
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_array *const array = &now->array[kind], *const old = &before->array[kind];
        if (!old->data && !prf_array_is_uncounted(array, 0, array->size))
            change = PRF_COUNTED;
        for (size_t at = 0; array->data && old->data && at < array->size; at += PRF_CHUNK_SIZE) {
            const uint64_t either = prf_counted_lines(array, at) | prf_counted_lines(old, at);
            const bool same = array->chunks && prf_chunk_at(now, at)->at == PRF_AS_BEFORE;
            uint64_t changed = 0, rest = same ? 0 : either;
            for (; rest; rest &= rest - 1) {
                const size_t line_at = at + prf_lowest_bit(rest) * PRF_LINE_SIZE;
                const enum prf_change seen =
                    line_at < array->size ? compare_line(array, old, line_at, program_may_write)
                                          : PRF_UNCHANGED;
                if (seen == PRF_CLEARED)
                    return PRF_CLEARED;
                changed |= seen ? rest & -rest : 0;
            }
            change |= changed != 0;
            if (narrow && either && array->chunks)
                prf_chunk_at(now, at)->counted = changed;
        }
    }
    return change;
}

static void move_arrays(struct prf_snapshot *to, struct prf_snapshot *from)
{
    prf_snapshot_forget_arrays(to);
    prf_copy(to->array, from->array, sizeof to->array);
    to->chunks = from->chunks;
    to->copy = from->copy;
    to->used = from->used;
    from->copy = from->chunks = (struct prf_span){0};
    prf_snapshot_forget_arrays(from);
}

/* A chunk that gains lines moves to the end of the copy. Once only the reserve is left there, it
 * gets all its lines, and so never moves again. */
static void widen(struct prf_snapshot *baseline, size_t at, uint64_t lines)
{
    const struct prf_array *const counters = &baseline->array[PRF_COUNTER_ARRAY];
    uint8_t *const place = baseline->copy.data + baseline->used;
    if (baseline->copy.size - baseline->used < prf_reserve_for(counters) + PRF_CHUNK_SIZE)
        lines = UINT64_MAX;
    prf_array_pack_chunk(counters, at, place, lines);
    baseline->used += prf_count_bits(lines) * PRF_LINE_SIZE;
    *prf_chunk_at(baseline, at) = (struct prf_chunk){lines, (size_t)(place - counters->data)};
}

PRF_OWN_FRAME static bool repack(struct prf_snapshot *baseline, bool with_reserve)
{
    /* A child that is forked meanwhile must not find it half moved. */
    struct prf_snapshot moving = {0};
    move_arrays(&moving, baseline);
    const bool moved = prf_snapshot_freeze(&moving, with_reserve);
    move_arrays(baseline, &moving);
    return moved;
}

void prf_baseline_shrink(struct prf_snapshot *baseline)
{
    if (baseline->copy.size > prf_worth_allocating(baseline->used) + PRF_CHUNK_SIZE)
        repack(baseline, false);
}

static bool take_in_lines(struct prf_snapshot *baseline, const struct prf_array *now)
{
    const struct prf_array *const counters = &baseline->array[PRF_COUNTER_ARRAY];
    for (size_t at = 0; counters->packed && at < counters->size; at += PRF_CHUNK_SIZE) {
        const uint64_t lines = prf_counted_lines(counters, at) | prf_counted_lines(now, at);
        if (lines == prf_counted_lines(counters, at))
            continue;
        if (baseline->copy.size - baseline->used < PRF_CHUNK_SIZE && !repack(baseline, true))
            return false;
        widen(baseline, at, lines);
    }
    return true;
}

bool prf_baseline_absorb(struct prf_snapshot *baseline, struct prf_snapshot *now)
{
    const struct prf_array *const counters = &now->array[PRF_COUNTER_ARRAY];
    const struct prf_value_list old = baseline->value_list;
    baseline->value_list = now->value_list;
    baseline->value_total = now->value_total;
    now->value_list = old;
    if (!counters->data)
        return true;
    if (!baseline->copy.data && now->copy.data)
        move_arrays(baseline, now);
    if (!baseline->copy.data || !counters->data)
        return baseline->copy.data != NULL;
    if (!take_in_lines(baseline, counters))
        return false;
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_array *const from = &now->array[kind], *const to = &baseline->array[kind];
        for (size_t at = 0; at < from->size; at += PRF_CHUNK_SIZE)
            if (prf_counted_lines(from, at))
                prf_array_pack_chunk(from, at,
                                     to->data + (to->packed ? prf_chunk_at(baseline, at)->at : at),
                                     prf_counted_lines(to, at));
    }
    return true;
}
