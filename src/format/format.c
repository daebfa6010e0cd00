/* The table of raw versions: where each has its header fields and record fields. */
#include "format/format.h"

#define AT(version, field) offsetof(struct libprofile_header_v##version, field)

#define BASE_FIELDS(v)                                                                             \
    [PRF_VERSION_WORD] = AT(v, version), [PRF_RECORD_COUNT] = AT(v, record_count),                 \
    [PRF_PADDING_BEFORE_COUNTERS] = AT(v, padding_before_counters),                                \
    [PRF_COUNTER_COUNT] = AT(v, counter_count),                                                    \
    [PRF_PADDING_AFTER_COUNTERS] = AT(v, padding_after_counters),                                  \
    [PRF_NAMES_SIZE] = AT(v, names_size), [PRF_COUNTERS_DELTA] = AT(v, counters_delta),            \
    [PRF_NAMES_DELTA] = AT(v, names_delta), [PRF_LAST_VALUE_KIND] = AT(v, last_value_kind)
#define WITH_IDS(v) BASE_FIELDS(v), [PRF_IDS_SIZE] = AT(v, binary_ids_size)
#define WITH_BITMAP(v)                                                                             \
    WITH_IDS(v), [PRF_BITMAP_SIZE] = AT(v, bitmap_size),                                           \
                 [PRF_PADDING_AFTER_BITMAP] = AT(v, padding_after_bitmap),                         \
                 [PRF_BITMAP_DELTA] = AT(v, bitmap_delta)
#define WITH_VTABLES(v)                                                                            \
    WITH_BITMAP(v), [PRF_VTABLE_COUNT] = AT(v, vtable_count),                                      \
                    [PRF_VTABLE_NAMES_SIZE] = AT(v, vtable_names_size)
#define WITH_UNIFORM(v)                                                                            \
    WITH_VTABLES(v), [PRF_UNIFORM_COUNT] = AT(v, uniform_counter_count),                           \
                     [PRF_PADDING_AFTER_UNIFORM] = AT(v, padding_after_uniform_counters),          \
                     [PRF_UNIFORM_DELTA] = AT(v, uniform_counters_delta)
#define HEADER(v, fields)                                                                          \
    .header_size = sizeof(struct libprofile_header_v##v), .field_at = {fields(v)}

#define MEMBER(v, name) .record.name = offsetof(PRF_RECORD_TYPE(v), name)
#define RECORD(v, kinds)                                                                           \
    .record.size = sizeof(PRF_RECORD_TYPE(v)), .record.value_kinds = (kinds), MEMBER(v, function), \
    MEMBER(v, values), MEMBER(v, counter_count), MEMBER(v, sites)
#define BITMAP_RECORD(v, kinds) RECORD(v, kinds), MEMBER(v, bitmap), MEMBER(v, bitmap_size)

#define V5_VARIANTS                                                                                \
    (LIBPROFILE_VARIANT_IR | LIBPROFILE_VARIANT_CONTEXT_SENSITIVE | LIBPROFILE_VARIANT_ENTRY_BLOCK)
#define V8_VARIANTS                                                                                \
    (V5_VARIANTS | LIBPROFILE_VARIANT_DEBUG_INFO | LIBPROFILE_VARIANT_BYTE_COUNTERS |              \
     LIBPROFILE_VARIANT_FUNCTION_ENTRY | LIBPROFILE_VARIANT_MEMORY | LIBPROFILE_VARIANT_TEMPORAL)
#define V10_VARIANTS (V8_VARIANTS | LIBPROFILE_VARIANT_LOOP_ENTRIES)

#define SINCE_V8 .relative_counters = true, .signs_version = true, .signs_magic = true
#define SINCE_V9 SINCE_V8, .skips_empty_profiles = true

/* clang-format off */
static const struct prf_format formats[] = {
    {5,  11, HEADER(5, BASE_FIELDS),   RECORD(5, 2), .variants = V5_VARIANTS},
    {6,  0,  HEADER(6, WITH_IDS),      RECORD(5, 2), .variants = V5_VARIANTS},
    {7,  13, HEADER(7, WITH_IDS),      RECORD(5, 2), .variants = V5_VARIANTS, .signs_version = true},
    {8,  14, HEADER(7, WITH_IDS),      RECORD(5, 2), .variants = V8_VARIANTS, SINCE_V8},
    {9,  18, HEADER(9, WITH_BITMAP),   BITMAP_RECORD(9, 2),  MEMBER(9, padding),
             .variants = V8_VARIANTS, SINCE_V9},
    {10, 19, HEADER(10, WITH_VTABLES), BITMAP_RECORD(10, 3), MEMBER(10, padding),
             .variants = V10_VARIANTS, SINCE_V9},
    {11, 23, HEADER(11, WITH_UNIFORM), BITMAP_RECORD(11, 3),
             .variants = V10_VARIANTS, SINCE_V9},
};
/* clang-format on */

_Static_assert(PRF_LENGTH(formats) ==
                   LIBPROFILE_NEWEST_RAW_VERSION - LIBPROFILE_OLDEST_RAW_VERSION + 1,
               "one row for each version");

const struct prf_format *prf_format_of(uint32_t version)
{
    const uint32_t row = version - LIBPROFILE_OLDEST_RAW_VERSION;
    return row < PRF_LENGTH(formats) ? &formats[row] : NULL;
}

const struct prf_format *prf_format_of_llvm(uint32_t major)
{
    for (size_t row = PRF_LENGTH(formats); row--;)
        if (formats[row].first_llvm && formats[row].first_llvm <= major)
            return &formats[row];
    return NULL;
}
