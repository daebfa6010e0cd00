#include "format/records.h"

void prf_record_encode(const struct prf_records *records, size_t index,
                       const struct prf_record *record, uint8_t *bytes)
{
    const struct prf_format *const format = records->format;
    const uintptr_t self = format->relative_counters ? index * format->record.size : 0;
    prf_fill(bytes, 0, format->record.size);
    prf_store_u64(bytes, record->name_hash);
    prf_store_u64(bytes + PRF_RECORD_CODE_HASH, record->code_hash);
    prf_store_address(bytes + PRF_RECORD_COUNTERS,
                      records->counters_delta + record->counters_at - self);
    prf_store_address(bytes + format->record.function, record->function);
    prf_store_u32(bytes + format->record.counter_count, record->counter_count);
    for (size_t kind = 0; kind < format->record.value_kinds; kind++)
        prf_store_u16(bytes + format->record.sites + 2 * kind, record->sites[kind]);
    if (format->record.bitmap_size && record->bitmap_size) {
        prf_store_address(bytes + format->record.bitmap,
                          records->bitmap_delta + record->bitmap_at - self);
        prf_store_u32(bytes + format->record.bitmap_size, record->bitmap_size);
    }
}

static bool within(size_t at, uint64_t size, size_t limit)
{
    return at <= limit && size <= limit - at;
}

bool prf_records_fit(const struct prf_records *records, struct prf_bounds_check *check)
{
    const struct prf_format *const format = records->format;
    const size_t missing = records->count * format->record.size - records->size;
    const size_t fields_end = prf_max(format->record.bitmap_size + sizeof(uint32_t),
                                      format->record.sites + 2U * format->record.value_kinds);
    if (missing > format->record.size - fields_end)
        return false;

    const size_t padded_records = format->record.padding ? records->count - (missing != 0) : 0;
    uint32_t sites[LIBPROFILE_VALUE_KINDS] = {0};
    size_t counters_end = 0;
    bool in_order = true;
    for (size_t i = 0; i < records->count; i++) {
        const struct prf_record record = prf_record_at(records, i);
        const uint64_t size = (uint64_t)record.counter_count * check->counter_size;
        if (!size || record.counters_at & (check->counter_size - 1) ||
            !within(record.counters_at, size, check->counters_size) ||
            !within(record.bitmap_at, record.bitmap_size, check->bitmap_size) ||
            (i < padded_records &&
             prf_load_u16(prf_record_bytes(records, i) + format->record.padding)))
            return false;
        in_order &= record.counters_at >= counters_end;
        counters_end = record.counters_at + (size_t)size;
        sites[0] |= record.sites[0];
        sites[1] |= record.sites[1];
        sites[2] |= record.sites[2];
    }
    check->in_order = in_order;
    check->kinds_seen = 0;
    for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++)
        check->kinds_seen |= (uint32_t)(sites[kind] != 0) << kind;
    return true;
}
