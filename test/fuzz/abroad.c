#include "abroad.h"

#include "../unit/specimen.h"

struct pen {
    const uint8_t *from;
    uint8_t *to;
    bool narrow, swapped;
};

static void put(struct pen *pen, uint64_t value, size_t size)
{
    const bool big = pen->swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    for (size_t i = 0; i < size; i++)
        *pen->to++ = (uint8_t)(value >> 8 * (big ? size - 1 - i : i));
}

/* Moves `count` numbers of `size` bytes, and gives the last. */
static uint64_t move(struct pen *pen, size_t size, uint64_t count)
{
    uint64_t value = 0;
    for (; count; count--, pen->from += size) {
        value = size == 8   ? prf_load_u64(pen->from)
                : size == 4 ? prf_load_u32(pen->from)
                : size == 2 ? prf_load_u16(pen->from)
                            : *pen->from;
        put(pen, value, size);
    }
    return value;
}

static void move_address(struct pen *pen, uint64_t addend)
{
    put(pen, prf_load_u64(pen->from) + addend, pen->narrow ? 4 : 8);
    pen->from += 8;
}

static void move_record(struct pen *pen, uint32_t version, size_t index)
{
    const struct record_facts facts = record_facts(version);
    const uint8_t *const start = pen->from;
    const size_t addresses = (facts.counter_count - 16) / 8;
    const size_t stride =
        pen->narrow ? prf_round_up(facts.stride - 4 * addresses, 8) : facts.stride;
    uint8_t *const end = pen->to + stride;
    move(pen, 8, 2);
    /* All but the last two are, from version 8, relative to a record that has moved. */
    for (size_t i = 0; i < addresses; i++)
        move_address(pen, version >= 8 && i + 2 < addresses ? index * (facts.stride - stride) : 0);
    move(pen, 4, 1);
    move(pen, 2, facts.kinds == 2 ? 2 : 4);
    move(pen, 4, facts.bitmap_size != 0);
    pen->from = start + facts.stride;
    pen->to = end;
}

static void move_block(struct pen *pen)
{
    move(pen, 4, 1);
    for (uint64_t kinds = move(pen, 4, 1); kinds; kinds--) {
        const bool is_cut = move(pen, 4, 1) != LIBPROFILE_COPY_SIZES && pen->narrow;
        size_t pairs = 0;
        for (size_t sites = prf_round_up(move(pen, 4, 1), 8); sites; sites--)
            pairs += move(pen, 1, 1);
        for (; pairs; pairs--) {
            put(pen, is_cut ? (uint32_t)prf_load_u64(pen->from) : prf_load_u64(pen->from), 8);
            pen->from += 8;
            move(pen, 8, 1);
        }
    }
}

struct prf_span written_abroad(struct prf_span ours, bool narrow, bool swapped)
{
#define FIELD(name) header_field(ours.data, PRF_##name)
    uint8_t *const theirs = new_zeros(ours.size).data;
    const uint32_t version = (uint32_t)FIELD(VERSION_WORD);
    REQUIRE(version >= OLDEST && version <= NEWEST);
    struct pen pen = {ours.data + 8, theirs, narrow, swapped};
    put(&pen, narrow ? LIBPROFILE_MAGIC_32 : LIBPROFILE_MAGIC_64, 8);
    move(&pen, 8, header_size(version) / 8 - 1);
    if (FIELD(IDS_SIZE))
        move(&pen, 1, prf_round_up(move(&pen, 8, 1), 8));
    for (size_t i = 0; i < FIELD(RECORD_COUNT); i++)
        move_record(&pen, version, i);
    move(&pen, 1, FIELD(PADDING_BEFORE_COUNTERS));
    move(&pen, FIELD(VERSION_WORD) & BYTES ? 1 : 8, FIELD(COUNTER_COUNT));
    move(&pen, 1,
         FIELD(PADDING_AFTER_COUNTERS) + FIELD(BITMAP_SIZE) + FIELD(PADDING_AFTER_BITMAP) +
             prf_round_up(FIELD(NAMES_SIZE), 8));
    for (size_t i = 0; i < FIELD(VTABLE_COUNT); i++) {
        move(&pen, 8, 1);
        move_address(&pen, 0);
        move(&pen, 4, 1);
        pen.from += 4;
        pen.to += narrow ? 0 : 4;
    }
    move(&pen, 1, prf_round_up(FIELD(VTABLE_NAMES_SIZE), 8));
    while (pen.from < ours.data + ours.size)
        move_block(&pen);
    return (struct prf_span){theirs, (size_t)(pen.to - theirs)};
}
