/* Reads and writes a profile's header, and works out where its parts lie. */
#include "format/format.h"

/* Far above any real size, and low enough that sums and products of sizes cannot overflow. */
#define MAX_FIELD (UINT64_C(1) << 48)

enum { TO_EIGHT = PRF_FIELDS, NO_PADDING };

static const struct {
    uint8_t count, padding, entry_size; /* two fields, and a size unless it depends on the layout */
} parts[PRF_PARTS] = {
    [PRF_IDS] = {PRF_IDS_SIZE, NO_PADDING, 1},
    [PRF_RECORDS] = {PRF_RECORD_COUNT, PRF_PADDING_BEFORE_COUNTERS, 0},
    [PRF_COUNTERS] = {PRF_COUNTER_COUNT, PRF_PADDING_AFTER_COUNTERS, 0},
    [PRF_BITMAP] = {PRF_BITMAP_SIZE, PRF_PADDING_AFTER_BITMAP, 1},
    [PRF_UNIFORM_COUNTERS] = {PRF_UNIFORM_COUNT, PRF_PADDING_AFTER_UNIFORM, sizeof(uint64_t)},
    [PRF_NAMES] = {PRF_NAMES_SIZE, TO_EIGHT, 1},
    [PRF_VTABLES] = {PRF_VTABLE_COUNT, TO_EIGHT, sizeof(prf_vtable)},
    [PRF_VTABLE_NAMES] = {PRF_VTABLE_NAMES_SIZE, TO_EIGHT, 1},
};

static size_t entry_size(const struct prf_layout *layout, enum prf_part part)
{
    if (part == PRF_COUNTERS)
        return prf_counter_size(prf_layout_variant(layout));
    return part == PRF_RECORDS ? layout->format->record.size : parts[part].entry_size;
}

/* LLVM adds variant flags with no new raw version, so those that we do not know are copied. */
void prf_layout_init(struct prf_layout *layout, const struct prf_format *format, uint64_t variant)
{
    *layout = (struct prf_layout){.format = format};
    layout->field[PRF_MAGIC_WORD] = PRF_MAGIC;
    layout->field[PRF_VERSION_WORD] =
        format->version | (variant & ~(LIBPROFILE_VARIANT_LOOP_ENTRIES & ~format->variants));
    layout->field[PRF_LAST_VALUE_KIND] = format->record.value_kinds - 1U;
}

void prf_layout_count(struct prf_layout *layout, uint64_t counters)
{
    const bool has_words = counters && entry_size(layout, PRF_COUNTERS) > 1;
    layout->coff_padding = has_words ? PRF_OWN_COFF_PADDING : 0;
    layout->field[PRF_COUNTER_COUNT] = counters + (layout->coff_padding != 0);
}

bool prf_layout_place(struct prf_layout *layout, size_t limit)
{
    uint64_t at = layout->format->header_size;
    for (enum prf_part part = 0; part < PRF_PARTS; part++) {
        const uint64_t count = layout->field[parts[part].count];
        const uint64_t size = count * entry_size(layout, part);
        uint64_t padding = 0;
        if (parts[part].padding == TO_EIGHT)
            padding = -size % 8;
        else if (parts[part].padding != NO_PADDING)
            padding = layout->field[parts[part].padding];
        if (count > MAX_FIELD || padding > MAX_FIELD || at + size + padding > limit)
            return false;
        layout->part[part].at = (size_t)at;
        layout->part[part].size = (size_t)size;
        at += size + padding;
    }
    layout->part[PRF_COUNTERS].at += layout->coff_padding;
    layout->part[PRF_COUNTERS].size -= layout->coff_padding ? sizeof(uint64_t) : 0;
    layout->values_at = (size_t)at;
    return true;
}

void prf_layout_pad(struct prf_layout *layout, size_t unit, size_t start)
{
    prf_layout_place(layout, SIZE_MAX);
    /* Stock refuses to merge if other padding precedes COFF's, so only page alignment adds any. */
    const size_t outside = unit > sizeof(uint64_t) ? 0 : layout->coff_padding;
    const size_t at = layout->part[PRF_COUNTERS].at - outside;
    layout->field[PRF_PADDING_BEFORE_COUNTERS] = -(start + at) % unit;
    layout->field[PRF_PADDING_AFTER_COUNTERS] = -(layout->part[PRF_BITMAP].at - at) % unit;
    layout->field[PRF_PADDING_AFTER_BITMAP] = -layout->part[PRF_BITMAP].size % unit;
    prf_layout_place(layout, SIZE_MAX);
}

enum prf_field prf_layout_padding_before_names(const struct prf_layout *layout)
{
    return prf_has_field(layout->format, PRF_PADDING_AFTER_BITMAP) ? PRF_PADDING_AFTER_BITMAP
                                                                   : PRF_PADDING_AFTER_COUNTERS;
}

void prf_layout_encode(const struct prf_layout *layout, uint8_t *header)
{
    for (enum prf_field field = 0; field < PRF_FIELDS; field++)
        if (prf_has_field(layout->format, field))
            prf_store_u64(header + layout->format->field_at[field], layout->field[field]);
}

void prf_layout_decode(struct prf_layout *layout, const struct prf_format *format,
                       const uint8_t *header)
{
    *layout = (struct prf_layout){.format = format};
    for (enum prf_field field = 0; field < PRF_FIELDS; field++)
        if (prf_has_field(format, field))
            layout->field[field] = prf_load_u64(header + format->field_at[field]);
}
