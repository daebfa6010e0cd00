/* Compares counts with a baseline, the snapshot that was last saved, and brings it up to date. */
#include "counts/counts.h"

/* Compares one cache line. `program_may_write` if the program has the counters' address. */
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

PRF_OWN_FRAME static bool repack(struct prf_snapshot *baseline, bool with_reserve)
{
    /* A child that another thread forks meanwhile finds an empty baseline, not a half-moved one. */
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

/* Makes room for the lines that `now` has counted. A chunk that gains lines moves to the end of the
 * copy, which has a reserve for every chunk at full size. Once only that is left, a chunk that
 * moves gets all its lines, and so never moves again. */
static bool add_new_lines(struct prf_snapshot *baseline, const struct prf_array *now)
{
    const struct prf_array *const counters = &baseline->array[PRF_COUNTER_ARRAY];
    const size_t reserve = prf_round_up(counters->size, PRF_CHUNK_SIZE);
    for (size_t at = 0; counters->packed && at < counters->size; at += PRF_CHUNK_SIZE) {
        uint64_t lines = prf_counted_lines(counters, at) | prf_counted_lines(now, at);
        if (lines == prf_counted_lines(counters, at))
            continue;
        if (baseline->copy.size - baseline->used < PRF_CHUNK_SIZE && !repack(baseline, true))
            return false;
        if (baseline->copy.size - baseline->used < reserve + PRF_CHUNK_SIZE)
            lines = UINT64_MAX;
        uint8_t *const place = baseline->copy.data + baseline->used;
        prf_array_pack_chunk(counters, at, place, lines);
        baseline->used += prf_count_bits(lines) * PRF_LINE_SIZE;
        *prf_chunk_at(baseline, at) = (struct prf_chunk){lines, (size_t)(place - counters->data)};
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
    if (!baseline->copy.data && now->copy.data) {
        move_arrays(baseline, now);
        return true;
    }
    if (!baseline->copy.data || !add_new_lines(baseline, counters))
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

/* Stores `counts` minus `start` in `gains`. False if that is all zeros. */
static bool subtract(uint8_t *gains, const uint8_t *counts, uint8_t *start, size_t size,
                     bool program_may_write)
{
    uint64_t any = 0;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t now = prf_load_u64(counts + at), before = prf_load_u64(start + at);
        /* A fall is a clearing if the program can write here, and otherwise a race of threads. */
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
        const size_t offset = prf_lowest_bit(rest) * PRF_LINE_SIZE;
        if (subtract(gains, now + offset, start + offset, prf_min(size - offset, PRF_LINE_SIZE),
                     program_may_write)) {
            gained |= rest & -rest;
            gains += PRF_LINE_SIZE;
        }
    }
    return gained;
}

static bool allocate_once(struct prf_span *memory, size_t size)
{
    if (memory->size != size) {
        prf_release(memory);
        *memory = prf_allocate(size);
    }
    return memory->data != NULL;
}

/* An unpacked baseline needs no prf_chunk array, so `chunks` holds each chunk's sum instead. */
static uint64_t *sum_of(const struct prf_snapshot *baseline, size_t at)
{
    return (uint64_t *)(void *)baseline->chunks.data + at / PRF_CHUNK_SIZE;
}

static uint64_t sum_chunk(const struct prf_array *counters, size_t at)
{
    return prf_sum(counters->data + at, prf_min(counters->size - at, PRF_CHUNK_SIZE));
}

bool prf_baseline_subtract(struct prf_snapshot *gains, const struct prf_array *counters,
                           struct prf_snapshot *baseline, bool program_may_write)
{
    const size_t size = counters->size, chunks = prf_array_chunks(counters);
    const bool lacks_sums = baseline->copy.data && !baseline->chunks.data;
    if (!allocate_once(&baseline->copy, size) ||
        !allocate_once(&baseline->chunks, chunks * sizeof(uint64_t)))
        return false;
    struct prf_array *const start = &baseline->array[PRF_COUNTER_ARRAY];
    *start = (struct prf_array){baseline->copy.data, size, .rule = PRF_ADD_WORDS};
    for (size_t at = 0; lacks_sums && at < size; at += PRF_CHUNK_SIZE)
        *sum_of(baseline, at) = sum_chunk(start, at);
    if (!allocate_once(&gains->copy, chunks * PRF_CHUNK_SIZE) ||
        !allocate_once(&gains->chunks, chunks * sizeof(struct prf_chunk)))
        return false;

    /* Counters that only rise have changed only if their sum has, so the baseline is not read. */
    const bool only_rise = !program_may_write && prf_array_is_plain(counters);
    gains->used = 0;
    for (size_t at = 0; at < size; at += PRF_CHUNK_SIZE) {
        const uint64_t lines =
            only_rise && *sum_of(baseline, at) == sum_chunk(counters, at)
                ? 0
                : measure_chunk(counters, at, start->data + at, gains->copy.data + gains->used,
                                program_may_write);
        *prf_chunk_at(gains, at) = (struct prf_chunk){lines, gains->used};
        gains->used += prf_count_bits(lines) * PRF_LINE_SIZE;
    }
    gains->array[PRF_COUNTER_ARRAY] =
        (struct prf_array){gains->copy.data, size, .rule = PRF_ADD_WORDS, .packed = true,
                           .chunks = prf_chunk_at(gains, 0)};
    return true;
}

void prf_baseline_advance(struct prf_snapshot *baseline, const struct prf_snapshot *gains)
{
    const struct prf_array *const gained = &gains->array[PRF_COUNTER_ARRAY];
    prf_array_merge_out(gained, 0, gained->size, baseline->copy.data);
    for (size_t at = 0; at < gained->size; at += PRF_CHUNK_SIZE)
        if (prf_counted_lines(gained, at))
            *sum_of(baseline, at) = sum_chunk(&baseline->array[PRF_COUNTER_ARRAY], at);
}
