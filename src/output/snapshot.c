#include "output/snapshot.h"

#include "os/features.h"

/* Below these sizes, finding what to skip costs more than it saves. */
enum { WORTH_SCANNING = 8 * PRF_CHUNK_SIZE, WORTH_ASKING = 256 * PRF_CHUNK_SIZE };

static void flag_range(void *context, size_t at, size_t size)
{
    const struct prf_snapshot *const snapshot = context;
    const struct prf_area *const counters = &snapshot->area[PRF_COUNTER_AREA];
    /* A range after the gap lies that much lower in the area. Flagging both places is harmless. */
    const size_t first = (at - prf_min(at, counters->gap.size)) / PRF_CHUNK_SIZE;
    const size_t last = prf_min(at + size - 1, counters->size - 1) / PRF_CHUNK_SIZE;
    prf_fill(snapshot->flags.data + first, true, last + 1 - first);
}

void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_area *areas,
                       const void *image, struct prf_span scratch)
{
    prf_snapshot_forget_areas(snapshot);
    prf_copy(snapshot->area, areas, sizeof snapshot->area);
    struct prf_area *const counters = &snapshot->area[PRF_COUNTER_AREA];
    /* Byte counters are few, and a copy of them cannot have untouched pages for its blanks. */
    if (counters->size < WORTH_SCANNING || counters->rule != PRF_ADD_WORDS ||
        !(snapshot->flags = prf_allocate(prf_area_chunks(counters))).data)
        return;
    const struct prf_span section = {counters->data, counters->size + counters->gap.size};
    const bool narrowed = image && counters->size >= WORTH_ASKING &&
                          prf_os_find_written(section, image, areas, scratch, flag_range, snapshot);
    for (size_t chunk = 0; chunk < snapshot->flags.size; chunk++) {
        const size_t at = chunk * PRF_CHUNK_SIZE;
        if (!narrowed || snapshot->flags.data[chunk])
            snapshot->flags.data[chunk] =
                !prf_area_is_blank(counters, at, prf_min(counters->size - at, PRF_CHUNK_SIZE));
    }
    counters->busy = snapshot->flags.data;
}

static bool is_busy(const struct prf_area *area, size_t at)
{
    return area->data && (!area->busy || area->busy[at / PRF_CHUNK_SIZE]);
}

static bool went_back(struct prf_span now, const uint8_t *before, bool exposed)
{
    for (size_t at = 0; at < now.size; at += sizeof(uint64_t)) {
        const uint64_t count = prf_load_u64(now.data + at);
        if (count < prf_load_u64(before + at) && (exposed || !count))
            return true;
    }
    return false;
}

enum prf_change prf_snapshot_compare(struct prf_snapshot *now, const struct prf_snapshot *before,
                                     bool narrow, bool exposed, struct prf_span scratch)
{
    enum prf_change change = PRF_UNCHANGED;
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const area = &now->area[kind], *const old = &before->area[kind];
        for (size_t at = 0; area->data && at < area->size; at += PRF_CHUNK_SIZE) {
            const size_t size = prf_min(area->size - at, PRF_CHUNK_SIZE);
            if (!is_busy(old, at)) {
                change |= is_busy(area, at) && !prf_area_is_blank(area, at, size);
                continue;
            }
            const struct prf_span chunk = prf_span_from(scratch, scratch.size - size);
            if (!is_busy(area, at))
                prf_fill(chunk.data, 0, size);
            prf_area_read(area, at, size, chunk.data);
            if (!prf_span_equal(chunk, (struct prf_span){old->data + at, size})) {
                if (area->rule == PRF_ADD_WORDS && went_back(chunk, old->data + at, exposed))
                    return PRF_CLEARED;
                change = PRF_COUNTED;
            } else if (narrow && area->busy) {
                now->flags.data[at / PRF_CHUNK_SIZE] = false;
            }
        }
    }
    return change;
}

static bool is_dense(struct prf_span flags)
{
    size_t busy = 0;
    for (size_t chunk = 0; chunk < flags.size; chunk++)
        busy += flags.data[chunk];
    return busy > flags.size / 2;
}

bool prf_snapshot_freeze(struct prf_snapshot *snapshot)
{
    struct prf_area *const areas = snapshot->area;
    snapshot->copy = prf_allocate(areas[PRF_COUNTER_AREA].size + areas[PRF_BITMAP_AREA].size);
    uint8_t *place = snapshot->copy.data;
    /* A fault for each page would cost more than the rest of the save. */
    if (place && is_dense(snapshot->flags))
        prf_os_prefault(snapshot->copy);
    for (struct prf_area *area = areas; place && area < areas + PRF_AREAS; area++) {
        prf_area_read(area, 0, area->size, place);
        *area = (struct prf_area){place, area->size, .rule = area->rule, .busy = area->busy};
        place += area->size;
    }
    return place != NULL;
}

bool prf_snapshot_absorb(struct prf_snapshot *baseline, struct prf_snapshot *now)
{
    const struct prf_tally old = baseline->tally;
    baseline->tally = now->tally;
    baseline->value_total = now->value_total;
    now->tally = old;
    if (!now->area[PRF_COUNTER_AREA].data)
        return true;
    if (!baseline->copy.data && now->copy.data) {
        prf_snapshot_forget_areas(baseline);
        prf_copy(baseline->area, now->area, sizeof now->area);
        baseline->copy = now->copy;
        baseline->flags = now->flags;
        now->copy = now->flags = (struct prf_span){0};
        return true;
    }
    for (size_t kind = 0; baseline->copy.data && kind < PRF_AREAS; kind++)
        prf_area_read(&now->area[kind], 0, now->area[kind].size, baseline->area[kind].data);
    for (size_t chunk = 0; chunk < baseline->flags.size; chunk++)
        baseline->flags.data[chunk] |= is_busy(now->area, chunk * PRF_CHUNK_SIZE);
    return baseline->copy.data != NULL;
}

struct entry {
    uint64_t at, count;
};

/* Lists the counters that are not zero, or with NULL only counts them. */
static size_t list(const struct prf_area *counters, struct entry *entries)
{
    size_t count = 0;
    for (struct prf_stretch part = {0}; prf_next_stretch(counters, &part, counters->size);) {
        for (size_t at = 0; at < part.size; at += sizeof(uint64_t)) {
            const struct entry entry = {part.at + at, prf_load_u64(part.data + at)};
            if (entry.count && entries)
                entries[count] = entry;
            count += entry.count != 0;
        }
    }
    return count;
}

size_t prf_snapshot_pack(struct prf_snapshot *snapshot)
{
    const struct prf_area *const counters = &snapshot->area[PRF_COUNTER_AREA];
    if (snapshot->flags.data && !snapshot->packed) {
        const size_t size = (list(counters, NULL) + 1) * sizeof(struct entry);
        const struct prf_span entries = prf_allocate(size < counters->size ? size : 0);
        if (entries.data) {
            struct prf_span dense = snapshot->copy;
            list(counters, (struct entry *)(void *)entries.data);
            snapshot->packed = true;
            snapshot->copy = entries;
            prf_release(&dense);
        }
    }
    return snapshot->copy.size + snapshot->tally.memory.size;
}

/* The bitmap comes back blank. Bits can be merged twice with no harm. */
bool prf_snapshot_unpack(struct prf_snapshot *snapshot)
{
    if (!snapshot->packed)
        return true;
    struct prf_area *const areas = snapshot->area;
    struct prf_span entries = snapshot->copy;
    snapshot->copy = prf_allocate(areas[PRF_COUNTER_AREA].size + areas[PRF_BITMAP_AREA].size);
    uint8_t *const dense = snapshot->copy.data;
    for (const struct entry *entry = (void *)entries.data; dense && entry->count; entry++)
        prf_store_u64(dense + entry->at, entry->count);
    areas[PRF_COUNTER_AREA].data = dense;
    areas[PRF_BITMAP_AREA].data = dense ? dense + areas[PRF_COUNTER_AREA].size : NULL;
    snapshot->packed = false;
    prf_release(&entries);
    return dense != NULL;
}

void prf_snapshot_forget_areas(struct prf_snapshot *snapshot)
{
    prf_fill(snapshot->area, 0, sizeof snapshot->area);
    snapshot->packed = false;
    prf_release(&snapshot->flags);
    prf_release(&snapshot->copy);
}

void prf_snapshot_free(struct prf_snapshot *snapshot)
{
    prf_snapshot_forget_areas(snapshot);
    prf_tally_free(&snapshot->tally);
    snapshot->value_total = 0;
}
