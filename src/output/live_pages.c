/* Finds the pages that a live file can be mapped over, maps them, and keeps the slot's baseline. */
#include "output/output.h"

/* Makes zeroed memory an uncounted `array`. One-byte counters start as another value. */
static void init_zeroed(const struct prf_array *array, uint8_t *data)
{
    if (prf_uncounted_byte(array->rule))
        prf_fill(data, prf_uncounted_byte(array->rule), array->size);
}

void prf_slot_baseline_drop(struct prf_output *output)
{
    output->module->array[PRF_COUNTER_ARRAY].subtracted = NULL;
    prf_snapshot_free(&output->live.baseline);
}

/* Starts subtracting a new slot baseline, or drops it if there was no memory for its counts. */
static bool adopt_baseline(struct prf_output *output)
{
    struct prf_array *const counters = &output->module->array[PRF_COUNTER_ARRAY];
    if (!output->live.baseline.copy.data)
        prf_slot_baseline_drop(output);
    else if (counters->rule == PRF_ADD_WORDS)
        counters->subtracted = &output->live.baseline.array[PRF_COUNTER_ARRAY];
    return output->live.baseline.copy.data != NULL;
}

bool prf_slot_baseline_take(struct prf_output *output, const struct prf_array *slot,
                            struct prf_span scratch)
{
    prf_snapshot_scan(&output->live.baseline, slot, NULL, NULL, scratch);
    prf_snapshot_freeze(&output->live.baseline, true);
    return adopt_baseline(output);
}

bool prf_slot_baseline_unpack(struct prf_output *output)
{
    struct prf_snapshot *const baseline = &output->live.baseline;
    const struct prf_array *const arrays = output->module->array;
    if (!baseline->copy.data) {
        baseline->copy =
            prf_allocate(arrays[PRF_COUNTER_ARRAY].size + arrays[PRF_BITMAP_ARRAY].size);
        uint8_t *data = baseline->copy.data;
        for (enum prf_array_kind kind = 0; data && kind < PRF_ARRAYS; data += arrays[kind++].size) {
            baseline->array[kind] =
                (struct prf_array){data, arrays[kind].size, .rule = arrays[kind].rule};
            init_zeroed(&arrays[kind], data);
        }
        return adopt_baseline(output);
    }
    struct prf_array *const counters = &baseline->array[PRF_COUNTER_ARRAY];
    uint8_t *const reserve = baseline->copy.data + baseline->used;
    if (counters->packed) {
        prf_array_merge_out(counters, 0, counters->size, reserve);
        *counters = (struct prf_array){reserve, counters->size, .rule = counters->rule};
    }
    return true;
}

/* Whether `size` bytes from the section's start are whole pages with nobody else's data. */
static bool owns_pages(struct prf_bounds section, const struct prf_page_markers *markers,
                       size_t size)
{
    const uintptr_t begin = (uintptr_t)section.begin;
    const size_t own = prf_span_of(section).size;
    if (begin % prf_os_page_size())
        return false;
    if (size <= own)
        return true;
    /* A linker script may have put data between our pieces. */
    return markers->follows.begin == section.end &&
           size <= (uintptr_t)markers->follows.end - begin &&
           prf_is_filled(section.end, size - own, 0);
}

static int64_t *bias_of(const struct prf_module_info *info, enum prf_array_kind kind)
{
    /* gold resolves a missing weak symbol to the load address rather than to NULL. */
    return info->bias[kind] == info->binary->image ? NULL : info->bias[kind];
}

/* What follows a count array in its last page. */
static struct prf_span page_rest_of(const struct prf_array *array)
{
    const size_t size = array->size + array->gap.size;
    return (struct prf_span){array->data + size, prf_round_up(size, prf_os_page_size()) - size};
}

/* With no page markers, the pages are still the array's if the linker put nothing after it. */
static bool has_empty_page_rest(const struct prf_binary *binary, const struct prf_array *array)
{
    return !binary->page_markers->gap.end && (uintptr_t)array->data % prf_os_page_size() == 0 &&
           !prf_os_bytes_in_sections(binary->image, page_rest_of(array));
}

/* A bias would miss the objects that were built without relocation. As a rule it is not needed: the
 * rest of the page has only records, which never change, and so can go to the file with it. */
static bool can_map_page_rest(const struct prf_output *output, const struct prf_array *array)
{
    const struct prf_binary *const binary = output->info->binary;
    const struct prf_span rest = page_rest_of(array);
    size_t known = prf_overlap(rest, prf_span_of(binary->records));
    for (const struct prf_page_markers *markers = binary->page_markers;
         markers < binary->page_markers + PRF_ARRAYS; markers++)
        known += prf_overlap(rest, (struct prf_span){markers->follows.begin, 1});
    const bool records_change =
        output->module->traits.has_sites && !output->module->compiler_nodes_size;
    return (uintptr_t)array->data % prf_os_page_size() == 0 && !records_change &&
           prf_os_bytes_in_sections(binary->image, rest) == known;
}

/* A mapping cannot skip a gap in a count array, so from now on the gap is part of the array. */
static bool absorb_gaps(struct prf_output *output)
{
    struct prf_module *const module = output->module;
    if (!module->records.counters_gap.size && !module->records.bitmap_gap.size)
        return true;
    if (!prf_snapshot_spread(&output->interval.start, module->array))
        return false;
    prf_subset_free(&output->interval.functions);
    for (struct prf_destination *each = output->destinations; each; each = each->next) {
        if (!prf_snapshot_spread(&each->history.saved_here, module->array) ||
            !prf_snapshot_spread(&each->history.saved_elsewhere, module->array)) {
            prf_history_forget(&each->history);
            each->history.incomplete = true;
        }
    }
    prf_module_switch_layout(module);
    return true;
}

static void apply_bias(struct prf_output *output, enum prf_array_kind kind)
{
    struct prf_array *const array = &output->module->array[kind];
    uint8_t *const pages = output->live.pages[kind].data;
    if (!pages || pages == array->data)
        return;
    init_zeroed(array, pages);
    output->live.section[kind] = *array;
    *bias_of(output->info, kind) = (intptr_t)((uintptr_t)pages - (uintptr_t)array->data);
    array->data = pages;
}

const char *prf_find_live_pages(struct prf_output *output)
{
    const struct prf_binary *const binary = output->info->binary;
    const struct prf_bounds sections[] = {binary->counters, binary->bitmap};
    struct prf_span pages[PRF_ARRAYS] = {0};
    if (output->live.pages[PRF_COUNTER_ARRAY].data)
        return NULL;
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_array *const array = &output->module->array[kind];
        pages[kind].size = prf_round_up(array->size + array->gap.size, prf_os_page_size());
        const bool biased = bias_of(output->info, kind) != NULL;
        const bool owns =
            !array->size ||
            owns_pages(sections[kind], &binary->page_markers[kind], pages[kind].size) ||
            (!biased && has_empty_page_rest(binary, array));
        if (!owns && !biased)
            return prf_os_live_obstacle();
        output->live.maps_page_rest[kind] = !owns && can_map_page_rest(output, array);
        if (owns || output->live.maps_page_rest[kind])
            pages[kind].data = array->data;
    }
    if (!absorb_gaps(output))
        return prf_os_error_text(ENOMEM);
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++)
        if (pages[kind].size && !pages[kind].data &&
            !(pages[kind] = prf_allocate(pages[kind].size)).data)
            return prf_os_error_text(ENOMEM);
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        output->live.pages[kind] = pages[kind];
        apply_bias(output, kind);
    }
    /* With no page markers a bias is the only way, and the warning's advice would not help. */
    if (binary->page_markers->gap.end && (output->live.section[PRF_COUNTER_ARRAY].data ||
                                          output->live.section[PRF_BITMAP_ARRAY].data))
        prf_say(PRF_WARNING,
                "Only the objects of \"%s\" that were built with counter relocation are live; any "
                "others are written at exit (name libprofile first on the link line too)",
                prf_module_name(output));
    prf_gather_counts(output);
    return NULL;
}

bool prf_is_mapped(const struct prf_output *output, enum prf_array_kind kind)
{
    return output->live.pages[kind].size &&
           (kind == PRF_COUNTER_ARRAY || prf_has_field(output->live.format, PRF_BITMAP_SIZE));
}

int prf_map_live_pages(const struct prf_attempt *attempt, const struct prf_snapshot *own)
{
    struct prf_output *const output = attempt->output;
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        if (!prf_is_mapped(output, kind))
            continue;
        const struct prf_array *const array = &output->module->array[kind];
        const size_t at = attempt->placement.array_at[kind];
        const struct prf_span rest =
            output->live.maps_page_rest[kind] ? page_rest_of(array) : (struct prf_span){0};
        int error = prf_os_write(&attempt->opened.file, at + array->size, rest.data, rest.size);
        if (!error)
            error = prf_os_map(&attempt->opened.file, at, &output->live.pages[kind]);
        if (error && kind)
            prf_unmap_live_pages(output, own, attempt->scratch);
        if (error)
            return error;
    }
    return 0;
}

void prf_unmap_live_pages(struct prf_output *output, const struct prf_snapshot *own,
                          struct prf_span scratch)
{
    output->live.state = PRF_WANTED;
    prf_slot_baseline_drop(output);
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        struct prf_array *const array = &output->module->array[kind];
        const struct prf_span rest =
            output->live.maps_page_rest[kind] ? page_rest_of(array) : (struct prf_span){0};
        prf_copy(scratch.data, rest.data, rest.size);
        if (!prf_is_mapped(output, kind) || prf_os_map_zeros(output->live.pages[kind]))
            continue;
        prf_copy(rest.data, scratch.data, rest.size);
        init_zeroed(array, array->data);
        prf_array_merge_out(&own->array[kind], 0, own->array[kind].size, array->data);
    }
}

void prf_gather_counts(const struct prf_output *output)
{
    prf_tell_threads(output->state, PRF_COUNTS_NEEDED, NULL);
    prf_gather_unbiased(output);
}

void prf_gather_unbiased(const struct prf_output *output)
{
    for (size_t kind = 0; kind < PRF_ARRAYS; kind++) {
        const struct prf_array *const section = &output->live.section[kind];
        if (section->data) {
            prf_array_merge_in(&output->module->array[kind], section->data);
            prf_array_clear(section);
        }
    }
}
