/* Encodes function records, and checks that they point into their counters and bitmap. */
#include "format/records.h"

struct prf_record prf_record_as(const struct prf_records *records, size_t index,
                                const struct prf_format *format)
{
    struct prf_record record = prf_record_at(records, index);
    prf_record_narrow(&record, format);
    return record;
}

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

/* In every version the sites, the bitmap's size and the padding lie in a record's last bytes. */
enum { TAIL_SIZE = 16 };

/* Checks each record's counters, and ORs the last bytes of all whole records into `tail`. Every
 * large module pays for this loop, so it decodes nothing else, and has the registers to itself. */
__attribute__((noinline)) static bool counters_fit(const struct prf_records *records,
                                                   struct prf_bounds_check *check, uint8_t *tail)
{
    enum { AHEAD = 2048 }; /* the processor's own prefetching stops at each page */
    const size_t step = records->format->record.size;
    const size_t drift = records->format->relative_counters ? step : 0;
    const size_t count_at = records->format->record.counter_count;
    uint64_t low = 0, high = 0;
    size_t origin = -records->counters_delta, end = 0, offsets = 0;
    bool in_order = true;
    for (size_t next = 0; next < records->size; origin += drift) {
        const uint8_t *const bytes = records->data + next;
        __builtin_prefetch((const void *)((uintptr_t)bytes + AHEAD));
        const size_t at = prf_close_gap(records->counters_gap,
                                        prf_load_address(bytes + PRF_RECORD_COUNTERS) + origin);
        const uint64_t size = (uint64_t)prf_load_u32(bytes + count_at) * check->counter_size;
        if (!size || !within(at, size, check->counters_size))
            return false;
        if (at < end)
            in_order = false;
        end = at + (size_t)size;
        offsets |= at;
        if ((next += step) <= records->size) {
            low |= prf_load_u64(bytes + step - TAIL_SIZE);
            high |= prf_load_u64(bytes + step - TAIL_SIZE + 8);
        }
    }
    prf_store_u64(tail, low);
    prf_store_u64(tail + 8, high);
    check->in_order = in_order;
    return !(offsets & (check->counter_size - 1));
}

/* A record's padding, which must be zero. Version 9 has 32 bits where 10 has the bitmap's size. */
static uint32_t padding_of(const struct prf_format *format, const uint8_t *record)
{
    const size_t at = format->record.padding;
    if (at > format->record.bitmap_size)
        return prf_load_u32(record + at);
    return at ? prf_load_u16(record + at) : 0;
}

bool prf_records_fit(const struct prf_records *records, struct prf_bounds_check *check)
{
    const struct prf_format *const format = records->format;
    const size_t missing = records->count * format->record.size - records->size;
    const size_t fields_end = prf_max(format->record.bitmap_size + sizeof(uint32_t),
                                      format->record.sites + 2U * format->record.value_kinds);
    uint8_t any[PRF_MAX_RECORD_SIZE] = {0}; /* its tail is the OR of all records' tails */
    if (missing > format->record.size - fields_end ||
        !counters_fit(records, check, any + format->record.size - TAIL_SIZE) ||
        padding_of(format, any))
        return false;
    for (size_t at = format->record.sites; missing && at < fields_end; at++)
        any[at] |= prf_record_bytes(records, records->count - 1)[at];

    check->kinds_seen = 0;
    for (uint32_t kind = 0; kind < format->record.value_kinds; kind++)
        check->kinds_seen |= (uint32_t)(prf_load_u16(any + format->record.sites + 2 * kind) != 0)
                             << kind;
    if (!format->record.bitmap_size || !prf_load_u32(any + format->record.bitmap_size))
        return true;
    for (size_t i = 0; i < records->count; i++) {
        const struct prf_record record = prf_record_at(records, i);
        if (!within(record.bitmap_at, record.bitmap_size, check->bitmap_size))
            return false;
    }
    return true;
}
