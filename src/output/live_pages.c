#include "output/output.h"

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

/* Whether `size` bytes from the section's start are whole pages with nobody else's data. */
static bool owns_pages(struct prf_bounds section, const struct prf_fence *fence, size_t size)
{
    const uintptr_t begin = (uintptr_t)section.begin;
    const size_t own = prf_span_of(section).size;
    if (begin % prf_os_page_size())
        return false;
    if (size <= own)
        return true;
    /* A linker script may have put data between our pieces. */
    return fence->follows.begin == section.end && size <= (uintptr_t)fence->follows.end - begin &&
           prf_is_filled(section.end, size - own, 0);
}

static int64_t *bias_of(const struct prf_client *client, enum prf_area_kind kind)
{
    /* gold resolves a missing weak symbol to the load address rather than to NULL. */
    return client->bias[kind] == client->binary->image ? NULL : client->bias[kind];
}

/* What follows an area in its last page. */
static struct prf_span tail_of(const struct prf_area *area)
{
    const size_t size = area->size + area->gap.size;
    return (struct prf_span){area->data + size, prf_round_up(size, prf_os_page_size()) - size};
}

/* Without fences, a linker that aligns the next section too leaves the pages to the area. */
static bool is_left_alone(const struct prf_binary *binary, const struct prf_area *area)
{
    return !binary->fences->gap.end && (uintptr_t)area->data % prf_os_page_size() == 0 &&
           !prf_os_occupied(binary->image, tail_of(area));
}

/* A bias would miss the objects that were built without relocation. As a rule it is not needed: the
 * rest of the page has only records, which never change, and so can go to the file with it. */
static bool can_take_tail(const struct prf_output *output, const struct prf_area *area)
{
    const struct prf_binary *const binary = output->client->binary;
    const struct prf_span tail = tail_of(area);
    size_t known = prf_overlap(tail, prf_span_of(binary->records));
    for (const struct prf_fence *fence = binary->fences; fence < binary->fences + PRF_AREAS;
         fence++)
        known += prf_overlap(tail, (struct prf_span){fence->follows.begin, 1});
    const bool records_change =
        output->module->traits.has_sites && !output->module->compiler_nodes_size;
    return (uintptr_t)area->data % prf_os_page_size() == 0 && !records_change &&
           prf_os_occupied(binary->image, tail) == known;
}

/* A file cannot be mapped around a gap, so from now on it counts as part of the area. */
static bool absorb_gaps(struct prf_output *output)
{
    struct prf_module *const module = output->module;
    if (!module->records.counters_gap.size && !module->records.bitmap_gap.size)
        return true;
    if (!prf_interval_spread(&output->interval, &module->area[PRF_COUNTER_AREA]))
        return false;
    prf_spread_baselines(output);
    prf_module_switch_layout(module);
    return true;
}

static void redirect(struct prf_output *output, enum prf_area_kind kind)
{
    struct prf_area *const area = &output->module->area[kind];
    uint8_t *const window = output->live.window[kind].data;
    if (!window || window == area->data)
        return;
    if (prf_blank(area->rule))
        prf_fill(window, prf_blank(area->rule), area->size);
    output->live.section[kind] = *area;
    *bias_of(output->client, kind) = (intptr_t)((uintptr_t)window - (uintptr_t)area->data);
    area->data = window;
}

const char *prf_find_windows(struct prf_output *output)
{
    const struct prf_binary *const binary = output->client->binary;
    const struct prf_bounds sections[] = {binary->counters, binary->bitmap};
    struct prf_span windows[PRF_AREAS] = {0};
    if (output->live.window[PRF_COUNTER_AREA].data)
        return NULL;
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const area = &output->module->area[kind];
        windows[kind].size = prf_round_up(area->size + area->gap.size, prf_os_page_size());
        const bool biased = bias_of(output->client, kind) != NULL;
        const bool owns = !area->size ||
                          owns_pages(sections[kind], &binary->fences[kind], windows[kind].size) ||
                          (!biased && is_left_alone(binary, area));
        if (!owns && !biased)
            return prf_os_live_obstacle();
        output->live.has_tail[kind] = !owns && can_take_tail(output, area);
        if (owns || output->live.has_tail[kind])
            windows[kind].data = area->data;
    }
    if (!absorb_gaps(output))
        return prf_os_error_text(ENOMEM);
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++)
        if (windows[kind].size && !windows[kind].data &&
            !(windows[kind] = prf_allocate(windows[kind].size)).data)
            return prf_os_error_text(ENOMEM);
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        output->live.window[kind] = windows[kind];
        redirect(output, kind);
    }
    /* Without fences, a bias is the only way. */
    if (binary->fences->gap.end &&
        (output->live.section[PRF_COUNTER_AREA].data || output->live.section[PRF_BITMAP_AREA].data))
        prf_say(PRF_WARNING,
                "Only the objects of \"%s\" that were built with counter relocation are live; any "
                "others are written at exit (name libprofile first on the link line too)",
                prf_module_name(output));
    prf_gather_unbiased(output);
    return NULL;
}

bool prf_is_mapped(const struct prf_output *output, enum prf_area_kind kind)
{
    return output->live.window[kind].size &&
           (kind == PRF_COUNTER_AREA || prf_has_field(output->live.format, PRF_BITMAP_SIZE));
}

int prf_map_windows(const struct prf_attempt *attempt, const struct prf_snapshot *own)
{
    struct prf_output *const output = attempt->output;
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        if (!prf_is_mapped(output, kind))
            continue;
        const struct prf_area *const area = &output->module->area[kind];
        const size_t at = attempt->placement.area_at[kind];
        const struct prf_span tail =
            output->live.has_tail[kind] ? tail_of(area) : (struct prf_span){0};
        int error = prf_os_write(&attempt->opened.file, at + area->size, tail.data, tail.size);
        if (!error)
            error = prf_os_map(&attempt->opened.file, at, &output->live.window[kind]);
        if (error && kind)
            prf_unmap_windows(output, own, attempt->scratch);
        if (error)
            return error;
    }
    return 0;
}

void prf_unmap_windows(struct prf_output *output, const struct prf_snapshot *own,
                       struct prf_span scratch)
{
    output->live.state = PRF_WANTED;
    prf_offset_drop(output);
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        struct prf_area *const area = &output->module->area[kind];
        const struct prf_span tail =
            output->live.has_tail[kind] ? tail_of(area) : (struct prf_span){0};
        prf_copy(scratch.data, tail.data, tail.size);
        if (!prf_is_mapped(output, kind) || prf_os_map_zeros(output->live.window[kind]))
            continue;
        prf_copy(tail.data, scratch.data, tail.size);
        if (prf_blank(area->rule))
            prf_fill(area->data, prf_blank(area->rule), area->size);
        prf_area_merge_out(&own->area[kind], 0, own->area[kind].size, area->data);
    }
}

void prf_gather_unbiased(const struct prf_output *output)
{
    for (size_t kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area *const section = &output->live.section[kind];
        if (!section->data)
            continue;
        prf_area_merge_in(&output->module->area[kind], section->data);
        prf_area_clear(section);
    }
}
