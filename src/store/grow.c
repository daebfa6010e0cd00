/* Makes a profile's value data longer, so that a kill at any moment leaves the old data or the new.
 * It works in place, since live counters may be mapped from the file.
 *
 * The profile from its names on is written again further along, hidden as slack of the last value
 * block. Raising the padding before the names switches to that copy in one store. The same steps
 * then bring it back to where it belongs. */
#include "store/private.h"

size_t prf_growth_reach(const struct prf_profile *profile, size_t pairs)
{
    const size_t names_at = profile->layout.part[PRF_NAMES].at;
    const size_t end = profile->layout.values_at + profile->value_data.size + pairs * PRF_PAIR_SIZE;
    return end + (end - names_at);
}

static size_t last_block_in(struct prf_span values)
{
    size_t at = 0;
    while (at + prf_block_size(values.data + at) < values.size)
        at += prf_block_size(values.data + at);
    return at;
}

static int end_block_at(const struct prf_growth *growth, size_t block_at, size_t end)
{
    const uint32_t size = (uint32_t)(end - block_at);
    if (size != end - block_at)
        return EFBIG;
    const struct prf_view *const view = growth->view;
    const int error = prf_os_write(view->file, block_at, &size, sizeof size);
    /* The view's copy may be written back later, and must not restore the old size. A file may end
     * in a few zeros, and so its copy within this field. */
    if (!error && !view->mapped && block_at < view->bytes.size)
        prf_copy(view->bytes.data + block_at, &size,
                 prf_min(sizeof size, view->bytes.size - block_at));
    return error;
}

/* Takes a last block's slack away again. What it hid must first become zeros. */
static void shrink_block(const struct prf_growth *growth, size_t block_at, size_t end)
{
    const struct prf_file *const file = growth->view->file;
    const size_t old_size = growth->view->bytes.size;
    if (!prf_os_write(file, end, NULL, growth->end - end) && !end_block_at(growth, block_at, end) &&
        growth->end > old_size)
        prf_os_resize(file, prf_max(end, old_size));
}

int prf_growth_prepare(struct prf_growth *growth, const struct prf_view *view,
                       const struct prf_profile *profile, const struct prf_value_list *values,
                       size_t pairs, size_t limit)
{
    const struct prf_layout *const layout = &profile->layout;
    const struct prf_span old = profile->value_data;
    const size_t start = prf_view_offset(view, profile->bytes.data);
    const enum prf_field padding = prf_layout_padding_before_names(layout);
    *growth = (struct prf_growth){
        .view = view,
        .memory = prf_allocate(old.size + pairs * PRF_PAIR_SIZE),
        .padding = {profile->bytes.data + layout->format->field_at[padding], sizeof(uint64_t)},
        .old_padding = layout->field[padding],
        .names_at = start + layout->part[PRF_NAMES].at,
        .values_at = start + layout->values_at};
    if (!growth->memory.data)
        return ENOMEM;
    growth->values = (struct prf_span){
        growth->memory.data, prf_value_list_make_room(values, old, limit, growth->memory.data)};
    prf_value_list_add(values, growth->values, limit);

    const size_t names_size = growth->values_at - growth->names_at;
    const size_t last_block_at = growth->values_at + last_block_in(old);
    growth->copy_at = growth->values_at + prf_max(old.size, growth->values.size);
    growth->new_padding = growth->old_padding + growth->copy_at - growth->names_at;
    growth->end = growth->copy_at + names_size + growth->values.size;
    int error = prf_view_prepare(view, growth->padding);
    if (!error && growth->end > view->bytes.size)
        error = prf_extend(view->file, view->bytes.size, growth->end);
    if (error) {
        prf_os_resize(view->file, view->bytes.size);
        return error;
    }
    error = end_block_at(growth, last_block_at, growth->end);
    if (!error)
        error = prf_os_write(view->file, growth->copy_at, view->bytes.data + growth->names_at,
                             names_size);
    if (!error)
        error = prf_os_write(view->file, growth->copy_at + names_size, growth->values.data,
                             growth->values.size);
    if (error)
        shrink_block(growth, last_block_at, growth->values_at + old.size);
    return error;
}

void prf_growth_move_back(const struct prf_growth *growth)
{
    const struct prf_file *const file = growth->view->file;
    const size_t last_block_at = growth->values_at + last_block_in(growth->values);
    if (!prf_os_write(file, growth->values_at, growth->values.data, growth->values.size) &&
        !end_block_at(growth, last_block_at, growth->end) &&
        !prf_os_write(file, prf_view_offset(growth->view, growth->padding.data),
                      &growth->old_padding, sizeof growth->old_padding))
        shrink_block(growth, last_block_at, growth->values_at + growth->values.size);
}
