/* Reading bytes that may be damaged. */
#ifndef PRF_TOOL_BINARY_CURSOR_H
#define PRF_TOOL_BINARY_CURSOR_H

#include "support/support.h"

/* After a read past the end, all reads give zeros. So one check, after many reads, is enough. */
struct cursor {
    struct prf_span rest;
    bool big_endian, failed;
};

static inline void refuse_unless(struct cursor *cursor, bool sound)
{
    if (!sound)
        *cursor = (struct cursor){.failed = true};
}

static inline struct prf_span take_bytes(struct cursor *cursor, uint64_t size)
{
    refuse_unless(cursor, size <= cursor->rest.size);
    if (cursor->failed || !size)
        return (struct prf_span){0};
    const struct prf_span taken = {cursor->rest.data, (size_t)size};
    cursor->rest = prf_span_from(cursor->rest, taken.size);
    return taken;
}

static inline struct cursor cursor_at(struct prf_span bytes, uint64_t offset)
{
    struct cursor cursor = {.rest = bytes};
    take_bytes(&cursor, offset);
    return cursor;
}

static inline uint64_t take_integer(struct cursor *cursor, size_t size)
{
    const struct prf_span digits = take_bytes(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value << 8 | digits.data[cursor->big_endian ? i : digits.size - 1 - i];
    return value;
}

/* Little-endian, and zero if it is not all there. */
static inline uint64_t integer_at(struct prf_span bytes, uint64_t offset, size_t size)
{
    struct cursor cursor = cursor_at(bytes, offset);
    return take_integer(&cursor, size);
}

static inline uint64_t take_leb128(struct cursor *cursor)
{
    uint64_t value = 0;
    for (size_t i = 0; i < cursor->rest.size && 7 * i < 64; i++) {
        const uint8_t digit = cursor->rest.data[i];
        value |= (uint64_t)(digit & 0x7F) << 7 * i;
        if (digit < 0x80) {
            cursor->rest = prf_span_from(cursor->rest, i + 1);
            return value;
        }
    }
    refuse_unless(cursor, false);
    return 0;
}

/* A LEB128 number that is less than `limit`, or zero. */
static inline uint32_t take_below(struct cursor *cursor, uint64_t limit)
{
    const uint64_t value = take_leb128(cursor);
    refuse_unless(cursor, value < limit && value <= UINT32_MAX);
    return cursor->failed ? 0 : (uint32_t)value;
}

/* The length of a series whose items take at least a byte each. */
static inline uint32_t take_count(struct cursor *cursor)
{
    return take_below(cursor, cursor->rest.size);
}

/* A LEB128 size, and then that many bytes. */
static inline struct prf_span take_sized(struct cursor *cursor)
{
    return take_bytes(cursor, take_leb128(cursor));
}

#endif
