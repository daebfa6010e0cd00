#include "store/private.h"

enum reading { READ, NO_PROFILE, UNREADABLE };

static enum reading read_layout(const struct prf_opened *opened, size_t at,
                                struct prf_layout *layout, struct prf_span scratch)
{
    const size_t size = (size_t)opened->info.size;
    uint8_t *const header = prf_scratch_take(&scratch, PRF_MAX_HEADER_SIZE);
    if (size <= at)
        return NO_PROFILE;
    if (opened->file.write_only ||
        prf_os_read(&opened->file, at, header, prf_min(size - at, PRF_MAX_HEADER_SIZE)))
        return UNREADABLE;
    const struct prf_format *const format = prf_format_of((uint32_t)prf_load_u64(header + 8));
    if (prf_load_u64(header) != PRF_MAGIC || !format)
        return NO_PROFILE;
    prf_layout_decode(layout, format, header);
    return prf_layout_place(layout, size - at) ? READ : NO_PROFILE;
}

bool prf_is_still_there(const struct prf_opened *opened, size_t at, uint64_t fingerprint,
                        struct prf_span scratch)
{
    struct prf_layout *const layout = prf_scratch_take(&scratch, sizeof *layout);
    const enum reading reading = read_layout(opened, at, layout, scratch);
    /* Only a file that can be read counts as evidence. */
    if (reading != READ)
        return reading == UNREADABLE;
    const struct prf_span names = {prf_scratch_take(&scratch, PRF_NAMES_SAMPLE),
                                   layout->part[PRF_NAMES].size};
    return prf_os_read(&opened->file, at + layout->part[PRF_NAMES].at, names.data,
                       prf_min(names.size, PRF_NAMES_SAMPLE)) ||
           prf_fingerprint(names) == fingerprint;
}

/* Beyond these, a mapping is cheaper. */
enum { MAX_PATCHES = 12, MAX_PATCHED_SIZE = 48 * 1024 };

struct patches {
    struct prf_layout layout;
    size_t count, size;
    struct patch {
        enum prf_array_kind kind;
        struct prf_range range; /* in the area */
        size_t at;              /* in the file */
        uint8_t *bytes;
    } patches[MAX_PATCHES];
};

/* Values, times and repeated records take more than adding. */
static bool has_only_counts(const struct prf_module *module)
{
    return !module->traits.has_sites && !prf_is_temporal(module) && !module->has_moved_duplicates;
}

/* A slot may be another process's by now. */
static bool takes_patches(const struct prf_layout *layout, const struct prf_request *request)
{
    const struct prf_module *const module = request->module;
    return layout->format == request->format &&
           layout->part[PRF_COUNTERS].size == module->array[PRF_COUNTER_ARRAY].size &&
           !prf_is_slot(layout, request->last_written_at, request->page_size);
}

static bool find_patches(struct patches *list, const struct prf_request *request)
{
    enum { NEARBY = 4096 };
    for (enum prf_array_kind kind = 0; kind < PRF_ARRAYS; kind++) {
        const enum prf_part part = prf_part_of_array(kind);
        const size_t end = prf_min(list->layout.part[part].size, request->counts.array[kind].size);
        struct patch *last = NULL;
        for (struct prf_counted_range next = {0};
             prf_next_range(&request->counts.array[kind], &next, end);) {
            if (!last || next.at > last->range.at + last->range.size + NEARBY) {
                if (list->count == MAX_PATCHES)
                    return false;
                last = &list->patches[list->count++];
                last->kind = kind;
                last->range.at = next.at;
                last->at = request->last_written_at + list->layout.part[part].at + next.at;
            }
            list->size += next.at + next.size - (last->range.at + last->range.size);
            last->range.size = next.at + next.size - last->range.at;
        }
    }
    return list->size <= MAX_PATCHED_SIZE;
}

struct prf_outcome prf_patch(const struct prf_opened *opened, const struct prf_request *request,
                             struct prf_span scratch)
{
    const struct prf_outcome declined = {PRF_AGAIN, PRF_NO_REASON, 0};
    /* On a full disk, a hole would leave the counts added in part. */
    if (!request->just_checked || request->sparse || !has_only_counts(request->module) ||
        opened->info.has_holes)
        return declined;
    struct patches *const list = prf_scratch_take(&scratch, sizeof *list);
    if (read_layout(opened, request->last_written_at, &list->layout, scratch) != READ ||
        !takes_patches(&list->layout, request) || !find_patches(list, request))
        return declined;
    struct patch *const end = list->patches + list->count;
    for (struct patch *patch = list->patches; patch < end; patch++) {
        const struct prf_array *const array = &request->counts.array[patch->kind];
        patch->bytes = prf_scratch_take(&scratch, patch->range.size);
        if (prf_os_read(&opened->file, patch->at, patch->bytes, patch->range.size))
            return declined;
        prf_array_merge_out(array, patch->range.at, patch->range.size, patch->bytes);
        /* Capping takes a view. */
        if (array->rule == PRF_ADD_WORDS &&
            !prf_counts_are_possible((struct prf_span){patch->bytes, patch->range.size}))
            return declined;
    }
    int error = 0;
    for (const struct patch *patch = list->patches; !error && patch < end; patch++)
        error = prf_overwrite(&opened->file, patch->at,
                              (struct prf_span){patch->bytes, patch->range.size});
    return prf_stored_unless(error);
}
