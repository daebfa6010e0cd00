/* Function records, in memory or in a profile, read the same way for every version. */
#ifndef PRF_FORMAT_RECORDS_H
#define PRF_FORMAT_RECORDS_H

#include "format/format.h"

/* Bytes in the middle of a section that belong to no function: the page alignment of live mode,
 * when the linker put objects after ours. Profiles leave them out. */
struct prf_gap {
    size_t at, size;
};

struct prf_records {
    const struct prf_format *format;
    uint8_t *data;
    size_t size; /* may lack the last record's tail padding */
    size_t count;
    uintptr_t counters_delta, bitmap_delta; /* as in a header */
    struct prf_gap counters_gap, bitmap_gap;
};

struct prf_record {
    uint64_t name_hash, code_hash;
    uintptr_t function;
    size_t counters_at, bitmap_at; /* offsets into a profile's counters and bitmap */
    uint32_t counter_count, bitmap_size;
    uint16_t sites[LIBPROFILE_VALUE_KINDS];
};

static inline uint8_t *prf_record_bytes(const struct prf_records *records, size_t index)
{
    return records->data + index * records->format->record.size;
}

/* An offset in the gap becomes one that no section has, so a record that points there never fits.
 */
static inline size_t prf_close_gap(struct prf_gap gap, size_t offset)
{
    return offset < gap.at ? offset : offset - gap.at < gap.size ? SIZE_MAX : offset - gap.size;
}

static inline __attribute__((always_inline)) struct prf_record
prf_record_at(const struct prf_records *records, size_t index)
{
    const struct prf_format *const format = records->format;
    const uint8_t *const bytes = prf_record_bytes(records, index);
    const uintptr_t self = format->relative_counters ? index * format->record.size : 0;
    const uintptr_t counters = prf_load_address(bytes + PRF_RECORD_COUNTERS);
    struct prf_record record = {
        .name_hash = prf_load_u64(bytes),
        .code_hash = prf_load_u64(bytes + PRF_RECORD_CODE_HASH),
        .function = prf_load_address(bytes + format->record.function),
        .counters_at =
            prf_close_gap(records->counters_gap, counters + self - records->counters_delta),
        .counter_count = prf_load_u32(bytes + format->record.counter_count),
        .sites = {prf_load_u16(bytes + format->record.sites),
                  prf_load_u16(bytes + format->record.sites + 2)},
    };
    if (format->record.value_kinds > LIBPROFILE_VTABLES)
        record.sites[LIBPROFILE_VTABLES] = prf_load_u16(bytes + format->record.sites + 4);
    if (format->record.bitmap_size)
        record.bitmap_size = prf_load_u32(bytes + format->record.bitmap_size);
    if (record.bitmap_size) {
        const uintptr_t bitmap = prf_load_address(bytes + format->record.bitmap);
        record.bitmap_at =
            prf_close_gap(records->bitmap_gap, bitmap + self - records->bitmap_delta);
    }
    return record;
}

/* Drops what `format` has no room for. */
static inline void prf_record_narrow(struct prf_record *record, const struct prf_format *format)
{
    if (format->record.value_kinds <= LIBPROFILE_VTABLES)
        record->sites[LIBPROFILE_VTABLES] = 0;
    if (!format->record.bitmap_size)
        record->bitmap_at = record->bitmap_size = 0;
}

static inline uint32_t prf_record_sites(const struct prf_record *record)
{
    return (uint32_t)record->sites[0] + record->sites[1] + record->sites[2];
}

/* Whether two records describe one function, wherever its counters lie. */
static inline bool prf_same_function(const struct prf_record *a, const struct prf_record *b)
{
    return a->name_hash == b->name_hash && a->code_hash == b->code_hash &&
           a->counter_count == b->counter_count && a->bitmap_size == b->bitmap_size &&
           a->sites[0] == b->sites[0] && a->sites[1] == b->sites[1] && a->sites[2] == b->sites[2];
}

/* Fills `bytes` with record number `index` of `records`, whose data is not touched. */
void prf_record_encode(const struct prf_records *records, size_t index,
                       const struct prf_record *record, uint8_t *bytes);

/* What the records must point into. */
struct prf_bounds_check {
    size_t counter_size, counters_size, bitmap_size;
    uint32_t kinds_seen; /* result: a bit for each value kind that has a site */
    bool in_order;       /* result: each function's counters come after those of the one before */
};

/* Whether every record makes sense in its format. */
bool prf_records_fit(const struct prf_records *records, struct prf_bounds_check *check);

#endif
