#include "output/snapshot.h"

#include "output/workspace.h"

/* Below these sizes, finding what to skip costs more than it saves. */
enum { WORTH_SCANNING = 8 * PRF_CHUNK_SIZE, WORTH_ASKING = 256 * PRF_CHUNK_SIZE };

struct prf_counts prf_blank_counts(const struct prf_module *module)
{
    struct prf_counts counts = {0};
    for (size_t kind = 0; kind < PRF_AREAS; kind++)
        counts.area[kind] =
            (struct prf_area){.size = module->area[kind].size, .rule = module->area[kind].rule};
    return counts;
}

static void flag_range(void *context, size_t at, size_t size)
{
    const struct prf_snapshot *const snapshot = context;
    const struct prf_area *const counters = &snapshot->counts.area[PRF_COUNTER_AREA];
    /* A range after the gap lies that much lower in the area. Flagging both places is harmless. */
    const size_t first = (at - prf_min(at, counters->gap.size)) / PRF_CHUNK_SIZE;
    const size_t last = prf_min(at + size - 1, counters->size - 1) / PRF_CHUNK_SIZE;
    prf_fill(snapshot->flags.data + first, true, last + 1 - first);
}

void prf_snapshot_scan(struct prf_snapshot *snapshot, const struct prf_module *module,
                       const void *image)
{
    *snapshot = (struct prf_snapshot){.counts.area = {module->area[0], module->area[1]}};
    struct prf_area *const counters = &snapshot->counts.area[PRF_COUNTER_AREA];
    /* Byte counters are few, and a copy of them cannot have untouched pages for its blanks. */
    if (counters->size < WORTH_SCANNING || counters->rule != PRF_ADD_WORDS)
        return;
    snapshot->flags = prf_allocate(prf_area_chunks(counters));
    if (!snapshot->flags.data)
        return;
    const struct prf_span section = {counters->data, counters->size + counters->gap.size};
    const bool narrowed =
        counters->size >= WORTH_ASKING &&
        prf_os_find_written(section, image, module, prf_scratch(), flag_range, snapshot);
    for (size_t chunk = 0; chunk < snapshot->flags.size; chunk++) {
        const size_t at = chunk * PRF_CHUNK_SIZE;
        if (!narrowed || snapshot->flags.data[chunk])
            snapshot->flags.data[chunk] =
                !prf_area_is_blank(counters, at, prf_min(counters->size - at, PRF_CHUNK_SIZE));
    }
    counters->busy = snapshot->flags.data;
}

size_t prf_snapshot_weight(const struct prf_snapshot *snapshot)
{
    size_t weight = 0;
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const area = &snapshot->counts.area[kind];
        for (struct prf_run run = {0}; prf_next_run(area, &run, area->size);)
            weight += run.size;
    }
    return weight;
}

int prf_snapshot_freeze(struct prf_snapshot *snapshot)
{
    struct prf_area *const areas = snapshot->counts.area;
    snapshot->copy = prf_allocate(areas[PRF_COUNTER_AREA].size + areas[PRF_BITMAP_AREA].size);
    if (!snapshot->copy.data)
        return ENOMEM;
    uint8_t *place = snapshot->copy.data;
    for (struct prf_area *area = areas; area < areas + PRF_AREAS; area++) {
        prf_area_read(area, 0, area->size, place);
        *area = (struct prf_area){
            .data = place, .size = area->size, .rule = area->rule, .busy = area->busy};
        place += area->size;
    }
    return 0;
}

int prf_snapshot_add_values(struct prf_snapshot *snapshot, const struct prf_module *module,
                            const struct prf_format *format)
{
    snapshot->value_total = prf_values_total(module->values);
    return prf_tally_take(&snapshot->counts.tally, module, format) ? 0 : ENOMEM;
}

bool prf_snapshot_differs(const struct prf_snapshot *now, const struct prf_snapshot *before)
{
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const area = &now->counts.area[kind];
        uint8_t *const old = before->counts.area[kind].data;
        for (struct prf_run run = {0}; prf_next_run(area, &run, area->size);)
            if (!old || !prf_span_equal((struct prf_span){run.data, run.size},
                                        (struct prf_span){old + run.at, run.size}))
                return true;
    }
    return false;
}

int prf_snapshot_since(const struct prf_snapshot *now, const struct prf_snapshot *before,
                       struct prf_counts *difference)
{
    *difference = now->counts;
    /* Bytes and bits can be merged twice with no harm. */
    if (difference->area[PRF_COUNTER_AREA].rule == PRF_ADD_WORDS)
        difference->area[PRF_COUNTER_AREA].less = before->counts.area[PRF_COUNTER_AREA].data;
    return prf_tally_difference(&difference->tally, &now->counts.tally, &before->counts.tally)
               ? 0
               : ENOMEM;
}

void prf_snapshot_forget_areas(struct prf_snapshot *snapshot)
{
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        snapshot->counts.area[kind].data = NULL;
        snapshot->counts.area[kind].busy = NULL;
    }
    prf_release(&snapshot->flags);
    prf_release(&snapshot->copy);
}

void prf_snapshot_free(struct prf_snapshot *snapshot)
{
    prf_snapshot_forget_areas(snapshot);
    prf_tally_free(&snapshot->counts.tally);
    snapshot->value_total = 0;
}
