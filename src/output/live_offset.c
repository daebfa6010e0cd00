#include "output/live_offset.h"

struct prf_area prf_offset_area(const struct prf_output *output, enum prf_area_kind kind)
{
    const struct prf_area *const area = &output->module->area[kind];
    return output->live.offset ? output->live.offset->area[kind]
                               : (struct prf_area){NULL, area->size, .rule = area->rule};
}

static void release(struct prf_snapshot *offset)
{
    if (offset)
        prf_snapshot_free(offset);
    prf_release(&(struct prf_span){(uint8_t *)offset, sizeof *offset});
}

static void replace(struct prf_output *output, struct prf_snapshot *offset)
{
    struct prf_area *const counters = &output->module->area[PRF_COUNTER_AREA];
    struct prf_snapshot *const old = output->live.offset;
    output->live.offset = offset;
    counters->less =
        offset && counters->rule == PRF_ADD_WORDS ? &offset->area[PRF_COUNTER_AREA] : NULL;
    release(old);
}

static bool adopt(struct prf_output *output, struct prf_snapshot *offset)
{
    const bool whole = offset && offset->copy.data;
    if (whole)
        replace(output, offset);
    else
        release(offset);
    return whole;
}

bool prf_offset_take(struct prf_output *output, const struct prf_area *slot,
                     struct prf_span scratch)
{
    struct prf_snapshot *const offset = (void *)prf_allocate(sizeof *offset).data;
    if (offset) {
        prf_snapshot_scan(offset, slot, NULL, NULL, scratch);
        prf_snapshot_freeze(offset, true);
    }
    return adopt(output, offset);
}

static bool make_blank(struct prf_output *output)
{
    const struct prf_area *const areas = output->module->area;
    struct prf_snapshot *const offset = (void *)prf_allocate(sizeof *offset).data;
    if (offset)
        offset->copy = prf_allocate(areas[PRF_COUNTER_AREA].size + areas[PRF_BITMAP_AREA].size);
    uint8_t *data = offset ? offset->copy.data : NULL;
    for (enum prf_area_kind kind = 0; data && kind < PRF_AREAS; data += areas[kind++].size) {
        offset->area[kind] = (struct prf_area){data, areas[kind].size, .rule = areas[kind].rule};
        if (prf_blank(areas[kind].rule))
            prf_fill(data, prf_blank(areas[kind].rule), areas[kind].size);
    }
    return adopt(output, offset);
}

bool prf_offset_unpack(struct prf_output *output)
{
    struct prf_snapshot *const offset = output->live.offset;
    if (!offset)
        return make_blank(output);
    struct prf_area *const counters = &offset->area[PRF_COUNTER_AREA];
    uint8_t *const reserve = offset->copy.data + offset->used;
    if (counters->packed) {
        prf_area_merge_out(counters, 0, counters->size, reserve);
        *counters = (struct prf_area){reserve, counters->size, .rule = counters->rule};
    }
    return true;
}

void prf_offset_drop(struct prf_output *output)
{
    replace(output, NULL);
}
