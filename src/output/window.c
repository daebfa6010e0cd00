#include "output/window.h"

#include "output/destination.h"

/* Whether `size` bytes from the section's start are whole pages with nobody else's data. */
static bool owns_pages(struct prf_bounds section, const struct prf_fence *fence, size_t size)
{
    const uintptr_t begin = (uintptr_t)section.begin;
    const uint8_t *const end =
        fence->follows.begin == section.end ? fence->follows.end : section.end;
    return begin % prf_os_page_size() == 0 && size <= (uintptr_t)end - begin;
}

static int64_t *bias_of(const struct prf_client *client, enum prf_area_kind kind)
{
    /* gold resolves a missing weak symbol to the load address rather than to NULL. */
    return client->bias[kind] == client->binary->image ? NULL : client->bias[kind];
}

/* A file cannot be mapped around a gap, so from now on it counts as part of the area. */
static void absorb_gaps(struct prf_output *output)
{
    struct prf_module *const module = output->module;
    if (!module->records.counters_gap.size && !module->records.bitmap_gap.size)
        return;
    module->records.counters_gap = module->records.bitmap_gap = (struct prf_gap){0};
    for (struct prf_area *area = module->area; area < module->area + PRF_AREAS; area++) {
        area->size += area->gap.size;
        area->gap = (struct prf_gap){0};
    }
    prf_forget_baselines(output);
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
        if (!area->size || owns_pages(sections[kind], &binary->fences[kind], windows[kind].size))
            windows[kind].data = area->data;
        else if (!bias_of(output->client, kind))
            return "the counters share a page with other data (name libprofile first on the link "
                   "line too, or build with -mllvm -runtime-counter-relocation)";
    }
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++)
        if (windows[kind].size && !windows[kind].data &&
            !(windows[kind] = prf_allocate(windows[kind].size)).data)
            return prf_os_error_text(ENOMEM);
    absorb_gaps(output);
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        output->live.window[kind] = windows[kind];
        redirect(output, kind);
    }
    prf_gather_unbiased(output);
    return NULL;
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
