#include "output/live.h"

#include "output/delivery.h"
#include "output/destination.h"
#include "output/message.h"
#include "output/window.h"

static struct prf_area inherited_area(const struct prf_output *output, enum prf_area_kind kind)
{
    const struct prf_area *const areas = output->module->area;
    const size_t at = kind == PRF_BITMAP_AREA ? areas[PRF_COUNTER_AREA].size : 0;
    return (struct prf_area){.data = output->live.inherited.data + at,
                             .size = areas[kind].size,
                             .rule = areas[kind].rule};
}

static bool is_mapped(const struct prf_output *output, enum prf_area_kind kind)
{
    return output->live.window[kind].size &&
           (kind == PRF_COUNTER_AREA || prf_has_field(output->live.format, PRF_BITMAP_SIZE));
}

/* Buffers and snapshots are to show this process's counts alone. */
static void hide_inherited(const struct prf_output *output)
{
    struct prf_area *const counters = &output->module->area[PRF_COUNTER_AREA];
    if (counters->rule == PRF_ADD_WORDS)
        counters->less = output->live.inherited.data;
}

static int freeze(struct prf_output *output, struct prf_snapshot *own)
{
    prf_gather_unbiased(output);
    prf_snapshot_scan(own, output->module, output->client->binary->image);
    return prf_snapshot_freeze(own);
}

static void merge_counts(const struct prf_counts *counts, enum prf_area_kind kind, uint8_t *into)
{
    prf_area_merge_out(&counts->area[kind], 0, counts->area[kind].size, into);
}

/* Puts private memory holding `own` in the place of the first `kinds` areas. */
static void unmap(struct prf_output *output, const struct prf_snapshot *own, size_t kinds)
{
    output->live.attached = false;
    for (enum prf_area_kind kind = 0; kind < kinds; kind++) {
        struct prf_area *const area = &output->module->area[kind];
        area->less = NULL;
        if (!is_mapped(output, kind) || prf_os_map_zeros(output->live.window[kind]))
            continue;
        if (prf_blank(area->rule))
            prf_fill(area->data, prf_blank(area->rule), area->size);
        merge_counts(&own->counts, kind, area->data);
    }
    prf_release(&output->live.inherited);
}

static int map_windows(struct prf_output *output, const struct prf_deposit *deposit,
                       const struct prf_file *file, const struct prf_snapshot *own)
{
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        const size_t at = deposit->profile_at + deposit->layout.part[prf_part_of_area(kind)].at;
        const int error =
            is_mapped(output, kind) ? prf_os_map(file, at, &output->live.window[kind]) : 0;
        if (error && kind)
            unmap(output, own, kind);
        if (error)
            return error;
    }
    return 0;
}

static void take_over(struct prf_output *output, const struct prf_deposit *deposit,
                      struct prf_span inherited, const struct prf_counts *news)
{
    struct prf_span old = output->live.inherited;
    output->module->area[PRF_COUNTER_AREA].less = NULL;
    output->live.inherited = inherited;
    prf_release(&old);
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area before = inherited_area(output, kind);
        uint8_t *const slot = output->module->area[kind].data;
        if (prf_blank(before.rule))
            prf_fill(before.data, prf_blank(before.rule), before.size);
        if (!is_mapped(output, kind))
            continue;
        if (!deposit->appended)
            prf_area_merge_in(&before, slot);
        merge_counts(news, kind, slot);
    }
    if (!deposit->appended)
        hide_inherited(output);
}

static int use_slot(struct prf_output *output, const struct prf_delivery *delivery,
                    const struct prf_deposit *deposit, const struct prf_opened *opened)
{
    const struct prf_area *const areas = output->module->area;
    struct prf_snapshot *const baseline = &delivery->destination->baseline;
    if (!deposit->could_map)
        return ENODEV;
    /* Without locks the file is ours alone. */
    if (opened->locked &&
        (prf_os_lock(&opened->file, PRF_SLOT_LOCKS + deposit->profile_at, PRF_EXCLUSIVE) ||
         prf_wait_for_lock(&opened->file, PRF_PRESENCE_LOCK, PRF_SHARED)))
        return ENOLCK;

    /* A forked child brings nothing along: those counts are in its parent's slot. */
    struct prf_snapshot own = {.counts = prf_blank_counts(output->module)};
    struct prf_counts news = {0};
    struct prf_span inherited = prf_allocate(areas[0].size + areas[1].size);
    int error = !inherited.data ? ENOMEM : output->live.attached ? 0 : freeze(output, &own);
    if (!error)
        error = prf_snapshot_since(&own, baseline, &news);
    if (!error)
        error = map_windows(output, deposit, &opened->file, &own);
    if (error) {
        prf_release(&inherited);
    } else {
        take_over(output, deposit, inherited, &news);
        prf_snapshot_forget_areas(baseline);
        output->live.attached = true;
        output->live.owner = prf_os_process_id();
        output->live.destination = delivery->destination;
    }
    prf_snapshot_free(&own);
    return error;
}

static struct prf_file_id root_directory(void)
{
    struct prf_file_info root = {0};
    prf_os_path_info("/", &root);
    return root.id;
}

static int claim_slot(struct prf_output *output, const char **name)
{
    struct prf_counts nothing = prf_blank_counts(output->module);
    struct prf_delivery delivery = {.destination = prf_current_destination(output, true),
                                    .format = output->live.format,
                                    .news = &nothing,
                                    .all = &nothing,
                                    .use_slot = use_slot};
    *name = "";
    /* With a name of "%c" alone, the program means to hand over a file object. */
    if (!output->stream.handle && !*prf_workspace.path.text)
        return 0;
    const int error = prf_deliver(output, &delivery);
    *name = delivery.name;
    return error;
}

void prf_live_attach(struct prf_output *output)
{
    struct prf_live *const live = &output->live;
    const char *name = output->name->pattern;
    const char *obstacle = prf_find_windows(output);
    if (!obstacle) {
        live->format = prf_file_format(output);
        live->root = root_directory();
        const int error = claim_slot(output, &name);
        obstacle = error && !live->attached ? prf_os_error_text(error) : NULL;
    }
    if (live->attached)
        prf_watch_forks();
    if (live->attached && output->options.verbose)
        prf_say(PRF_NOTE, "Counters are live in \"%s\"", name);
    if (obstacle && !live->complained)
        prf_say(PRF_WARNING, "Cannot keep counters live in \"%s\": %s; writing at exit instead",
                name, obstacle);
    live->complained |= obstacle != NULL;
}

static bool owns_slot(const struct prf_output *output)
{
    return output->live.owner == prf_os_process_id();
}

void prf_live_reset(struct prf_output *output)
{
    prf_gather_unbiased(output);
    if (!owns_slot(output))
        return;
    const struct prf_snapshot *const saved = &output->live.destination->baseline;
    for (enum prf_area_kind kind = 0; kind < PRF_AREAS; kind++) {
        const struct prf_area kept = inherited_area(output, kind);
        uint8_t *const slot = output->module->area[kind].data;
        if (is_mapped(output, kind))
            merge_counts(&saved->counts, kind, kept.data);
        for (size_t at = 0; at < kept.size; at += PRF_CHUNK_SIZE) {
            const struct prf_span chunk = {kept.data + at, prf_min(kept.size - at, PRF_CHUNK_SIZE)};
            if (!prf_span_equal(chunk, (struct prf_span){slot + at, chunk.size}))
                prf_copy(slot + at, chunk.data, chunk.size);
        }
    }
    hide_inherited(output);
}

static void detach(struct prf_output *output, bool file_is_lost)
{
    struct prf_snapshot own = {.counts = prf_blank_counts(output->module)};
    if (!owns_slot(output) || !freeze(output, &own)) {
        if (file_is_lost)
            prf_snapshot_free(&output->live.destination->baseline);
        else
            prf_live_reset(output);
        unmap(output, &own, PRF_AREAS);
    }
    prf_snapshot_free(&own);
}

void prf_live_detach(struct prf_output *output)
{
    if (output->live.attached)
        detach(output, false);
}

/* After a chroot the name means another place, and says nothing about our file. */
static bool root_has_changed(const struct prf_output *output)
{
    return !prf_same_file(root_directory(), output->live.root);
}

void prf_live_check_file(struct prf_output *output)
{
    if (!output->live.attached || !owns_slot(output) || output->stream.handle)
        return;
    const struct prf_destination *const destination = prf_current_destination(output, false);
    struct prf_file_info info;
    const int error = prf_os_path_info(prf_destination_path(destination->alternative)->text, &info);
    if ((error ? error == ENOENT : !prf_same_file(info.id, destination->file)) &&
        !root_has_changed(output))
        detach(output, true);
}

void prf_live_forked(struct prf_output *output)
{
    if (!output->live.attached || output->live.forked_in == prf_os_process_id())
        return;
    output->live.forked_in = prf_os_process_id();
    prf_forget_baselines(output);
    prf_values_clear(output->module->values);
    for (size_t kind = 0; kind < PRF_AREAS; kind++)
        prf_area_clear(&output->live.section[kind]);
    const char *name;
    if (!root_has_changed(output))
        claim_slot(output, &name);
}

void prf_live_close(struct prf_output *output)
{
    /* A section's pages go with the module. A window elsewhere would hold the slot for ever. */
    for (size_t kind = 0; kind < PRF_AREAS; kind++)
        if (output->live.section[kind].data)
            prf_os_map_zeros(output->live.window[kind]);
    output->module->area[PRF_COUNTER_AREA].less = NULL;
    prf_release(&output->live.inherited);
}
