/* Opens a profile in memory, checks it, and compares it with a module. Nothing here changes it. */
#include "profile/profile.h"

static bool read_ids(struct prf_profile *profile)
{
    struct prf_span ids = prf_profile_part(profile, PRF_IDS);
    while (ids.size) {
        if (ids.size < 8)
            return false;
        const uint64_t length = prf_load_u64(ids.data);
        if (!length || length > ids.size - 8)
            return false;
        if (!profile->build_id.size)
            profile->build_id = (struct prf_span){ids.data + 8, (size_t)length};
        /* Stock 13 does not pad its id. */
        ids = prf_span_from(ids, prf_min(ids.size, 8 + prf_round_up((size_t)length, 8)));
    }
    return true;
}

/* The first record shows whether there is COFF padding. With none, assume this target's. */
static void allow_for_coff_padding(struct prf_profile *profile)
{
    struct prf_layout *const layout = &profile->layout;
    if (!layout->field[PRF_COUNTER_COUNT] || prf_counter_size(prf_layout_variant(layout)) == 1)
        return;
    const uintptr_t first = profile->records.count
                                ? prf_load_address(profile->records.data + PRF_RECORD_COUNTERS) -
                                      profile->records.counters_delta
                                : PRF_OWN_COFF_PADDING;
    if (first % sizeof(uint64_t) != PRF_COFF_PADDING)
        return;
    layout->coff_padding = PRF_COFF_PADDING;
    profile->records.counters_delta += PRF_COFF_PADDING;
    prf_layout_place(layout, profile->bytes.size);
}

enum libprofile_status prf_profile_open(struct prf_profile *profile, struct prf_span bytes)
{
    *profile = (struct prf_profile){.bytes = bytes};
    if (bytes.size >= 8 && prf_load_u64(bytes.data) != PRF_MAGIC)
        return LIBPROFILE_NOT_A_PROFILE;
    if (bytes.size < 16)
        return LIBPROFILE_TRUNCATED;
    const struct prf_format *const format = prf_format_of((uint32_t)prf_load_u64(bytes.data + 8));
    if (!format)
        return LIBPROFILE_UNKNOWN_VERSION;
    if (bytes.size < format->header_size)
        return LIBPROFILE_TRUNCATED;

    struct prf_layout *const layout = &profile->layout;
    prf_layout_decode(layout, format, bytes.data);
    if (!prf_layout_place(layout, bytes.size))
        return LIBPROFILE_TRUNCATED;
    if (layout->field[PRF_LAST_VALUE_KIND] != format->record.value_kinds - 1U || !read_ids(profile))
        return LIBPROFILE_DAMAGED;
    profile->records =
        (struct prf_records){.format = format,
                             .data = prf_profile_part(profile, PRF_RECORDS).data,
                             .size = layout->part[PRF_RECORDS].size,
                             .count = (size_t)layout->field[PRF_RECORD_COUNT],
                             .counters_delta = (uintptr_t)layout->field[PRF_COUNTERS_DELTA],
                             .bitmap_delta = (uintptr_t)layout->field[PRF_BITMAP_DELTA]};
    profile->value_data.data = bytes.data + layout->values_at;
    allow_for_coff_padding(profile);
    return LIBPROFILE_OK;
}

enum libprofile_status prf_profile_check_values(struct prf_profile *profile,
                                                const struct prf_records *records)
{
    struct prf_span rest = prf_span_from(profile->bytes, profile->layout.values_at);
    for (size_t i = 0; i < records->count; i++) {
        struct prf_record record = prf_record_at(records, i);
        prf_record_narrow(&record, profile->layout.format);
        if (!prf_record_sites(&record))
            continue;
        size_t size = prf_check_idle_block(rest, &record);
        if (!size) {
            const struct prf_record whole = prf_record_as(records, i, profile->layout.format);
            size = prf_check_block(rest, &whole);
        }
        if (!size)
            return rest.size < PRF_BLOCK_HEADER_SIZE || prf_block_size(rest.data) > rest.size
                       ? LIBPROFILE_TRUNCATED
                       : LIBPROFILE_DAMAGED;
        rest = prf_span_from(rest, size);
    }
    profile->value_data.size = (size_t)(rest.data - profile->value_data.data);
    return LIBPROFILE_OK;
}

bool prf_counts_are_possible(struct prf_span counters)
{
    enum { MAX_COUNT_BITS = 56 };
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (size_t at = 0; at < counters.size; at += sizeof bits)
        bits |= prf_load_u64(counters.data + at);
    return !(bits >> MAX_COUNT_BITS);
}

bool prf_profile_counts_are_possible(const struct prf_profile *profile, struct prf_range range)
{
    if (prf_layout_variant(&profile->layout) &
        (LIBPROFILE_VARIANT_BYTE_COUNTERS | LIBPROFILE_VARIANT_TEMPORAL))
        return true;
    const struct prf_span counters = prf_profile_part(profile, PRF_COUNTERS);
    const size_t end = prf_min(range.at + range.size, counters.size);
    return range.at >= end ||
           prf_counts_are_possible((struct prf_span){counters.data + range.at, end - range.at});
}

/* Takes a LEB128 number off `data`. SIZE_MAX if there is none. */
static size_t take_number(struct prf_span *data)
{
    size_t number = 0;
    for (size_t at = 0; at < data->size && at < sizeof number; at++) {
        number |= (size_t)(data->data[at] & 0x7F) << 7 * at;
        if (data->data[at] < 0x80) {
            *data = prf_span_from(*data, at + 1);
            return number;
        }
    }
    return SIZE_MAX;
}

/* Each object adds its plain size, its compressed size or zero, and the text. Zeros may follow. */
bool prf_take_names(struct prf_span *names, struct prf_name_piece *piece)
{
    const size_t plain = take_number(names);
    const size_t compressed = plain ? take_number(names) : 0;
    const size_t stored = compressed ? compressed : plain;
    if (stored > names->size)
        return false;
    *piece = (struct prf_name_piece){{names->data, stored}, plain, compressed != 0};
    *names = prf_span_from(*names, stored);
    return true;
}

static bool names_are_framed(struct prf_span names)
{
    for (struct prf_name_piece piece; names.size;)
        if (!prf_take_names(&names, &piece))
            return false;
    return true;
}

enum libprofile_status prf_profile_check_alone(struct prf_profile *profile)
{
    struct prf_bounds_check check = {.counter_size =
                                         prf_counter_size(prf_layout_variant(&profile->layout)),
                                     .counters_size = profile->layout.part[PRF_COUNTERS].size,
                                     .bitmap_size = profile->layout.part[PRF_BITMAP].size};
    if (!prf_records_fit(&profile->records, &check) ||
        !names_are_framed(prf_profile_part(profile, PRF_NAMES)) ||
        !names_are_framed(prf_profile_part(profile, PRF_VTABLE_NAMES)))
        return LIBPROFILE_DAMAGED;
    return check.kinds_seen ? prf_profile_check_values(profile, &profile->records) : LIBPROFILE_OK;
}

/* Compares two tables whose entries have addresses at `first` and `second`. */
PRF_OWN_FRAME static bool equal_but_for_addresses(const uint8_t *a, const uint8_t *b, size_t size,
                                                  size_t entry_size, size_t first, size_t second)
{
    enum { ENTRIES = 8 }; /* whole cache lines, as every entry is made of whole words */
    uint8_t bits[ENTRIES * PRF_MAX_RECORD_SIZE];
    const struct prf_span mask = {bits, ENTRIES * entry_size};
    prf_fill(mask.data, 0xFF, mask.size);
    for (size_t at = 0; at < mask.size; at += entry_size) {
        prf_store_address(mask.data + at + first, 0);
        prf_store_address(mask.data + at + second, 0);
    }
    return prf_equal_under(a, b, size, mask);
}

bool prf_records_are_identical(const struct prf_records *a, const struct prf_records *b,
                               bool has_bitmap)
{
    const struct prf_format *const format = b->format;
    return a->format == format && a->count == b->count && a->counters_delta == b->counters_delta &&
           (!has_bitmap || a->bitmap_delta == b->bitmap_delta) && !b->counters_gap.size &&
           !b->bitmap_gap.size &&
           equal_but_for_addresses(a->data, b->data, b->size, format->record.size,
                                   format->record.function, format->record.values);
}

/* Whether our record `index` has the name and the counters of an earlier one. Before it, the two
 * tables differ only at such duplicates. This is a binary search, so records out of order can hide
 * one. */
PRF_OWN_FRAME static bool duplicates_a_record(const struct prf_records *theirs,
                                              const struct prf_records *ours, size_t index)
{
    const size_t wanted = prf_record_at(ours, index).counters_at;
    for (size_t low = 0, high = index; low < high;) {
        const size_t middle = low + (high - low) / 2;
        size_t i = middle;
        while (i > low &&
               prf_record_at(ours, i).counters_at != prf_record_at(theirs, i).counters_at)
            i--;
        const struct prf_record earlier = prf_record_at(theirs, i);
        if (earlier.counters_at == wanted)
            return earlier.name_hash == prf_record_at(ours, index).name_hash;
        if (earlier.counters_at < wanted ||
            earlier.counters_at != prf_record_at(ours, i).counters_at)
            low = middle + 1;
        else
            high = i;
    }
    return false;
}

/* A sampled module's duplicates still share counters, so there it may differ from a pool. */
PRF_OWN_FRAME static bool records_are_equivalent(const struct prf_records *theirs,
                                                 const struct prf_records *ours, bool sampled)
{
    for (size_t i = 0; i < ours->count; i++) {
        const struct prf_record their = prf_record_at(theirs, i);
        struct prf_record our = prf_record_at(ours, i);
        prf_record_narrow(&our, theirs->format);
        if (!prf_same_function(&our, &their) || our.bitmap_at != their.bitmap_at ||
            (our.counters_at != their.counters_at &&
             !(sampled && duplicates_a_record(theirs, ours, i))))
            return false;
    }
    return true;
}

PRF_OWN_FRAME static bool same_records(const struct prf_profile *profile,
                                       const struct prf_module *module)
{
    struct prf_records ours = prf_records_like(module, profile->records.count);
    if (prf_records_are_identical(&profile->records, &ours, module->array[PRF_BITMAP_ARRAY].size) ||
        records_are_equivalent(&profile->records, &ours, module->sampled))
        return true;
    ours.data = module->linked.data;
    return module->has_moved_duplicates && records_are_equivalent(&profile->records, &ours, false);
}

static bool same_vtables(const struct prf_profile *profile, const struct prf_module *module)
{
    const struct prf_span vtables = prf_profile_part(profile, PRF_VTABLES);
    const size_t address = offsetof(prf_vtable, address);
    return !vtables.size ||
           (equal_but_for_addresses(vtables.data, module->vtables.data, vtables.size,
                                    sizeof(prf_vtable), address, address) &&
            prf_span_equal(prf_profile_part(profile, PRF_VTABLE_NAMES), module->vtable_names));
}

PRF_OWN_FRAME static enum prf_match_level match_of_header(const struct prf_profile *profile,
                                                          const struct prf_module *module)
{
    static const uint8_t sizes[] = {PRF_RECORD_COUNT,     PRF_COUNTER_COUNT, PRF_BITMAP_SIZE,
                                    PRF_UNIFORM_COUNT,    PRF_NAMES_SIZE,    PRF_VTABLE_COUNT,
                                    PRF_VTABLE_NAMES_SIZE};
    const uint64_t *const theirs = profile->layout.field;
    struct prf_layout ours;
    prf_module_describe(module, profile->layout.format, &ours);
    ours.field[PRF_RECORD_COUNT] = prf_records_like(module, profile->records.count).count;
    /* COFF padding counts as a counter, and only one of the two may have it. */
    ours.field[PRF_COUNTER_COUNT] +=
        (uint64_t)((profile->layout.coff_padding != 0) - (ours.coff_padding != 0));
    if (theirs[PRF_VERSION_WORD] != ours.field[PRF_VERSION_WORD] ||
        !prf_module_converts_to(module, ours.format))
        return PRF_OTHER_MODE;
    for (size_t i = 0; i < PRF_LENGTH(sizes); i++)
        if (theirs[sizes[i]] != ours.field[sizes[i]])
            return PRF_SAME_MODE;
    /* A correlated module has no records, so only the build id identifies it. */
    if (!module->records.count && prf_has_field(ours.format, PRF_IDS_SIZE) &&
        !prf_span_equal(profile->build_id, module->build_id))
        return PRF_SAME_MODE;
    return PRF_SAME_SIZES;
}

enum prf_match_level prf_profile_match(const struct prf_profile *profile,
                                       const struct prf_module *module, enum prf_match_level enough)
{
    const enum prf_match_level match = match_of_header(profile, module);
    if (match < PRF_SAME_SIZES || enough == PRF_SAME_SIZES)
        return match;
    if (!same_records(profile, module))
        return PRF_SAME_SIZES;
    if (!prf_span_equal(prf_profile_part(profile, PRF_NAMES), module->names) ||
        !same_vtables(profile, module))
        return PRF_SAME_RECORDS;
    return PRF_SAME_MODULE;
}

enum libprofile_status prf_profile_check_buffer(struct prf_profile *profile, struct prf_span bytes,
                                                const struct prf_module *module)
{
    const enum libprofile_status status = prf_profile_open(profile, bytes);
    if (status)
        return status;
    const enum prf_match_level match = prf_profile_match(profile, module, PRF_SAME_MODULE);
    if (match != PRF_SAME_MODULE)
        return match == PRF_OTHER_MODE ? LIBPROFILE_OTHER_MODE : LIBPROFILE_OTHER_MODULE;
    /* Stock's buffers end where the value data would start, and may lie in a larger space. */
    const struct prf_span rest = prf_span_from(bytes, profile->layout.values_at);
    const bool lacks_values =
        !rest.size || (rest.size >= 8 && prf_is_filled(rest.data, rest.size, 0));
    return module->traits.has_sites && !lacks_values
               ? prf_profile_check_values(profile, &profile->records)
               : LIBPROFILE_OK;
}
