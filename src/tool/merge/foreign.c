#include "tool/merge/foreign.h"

#include "format/format.h"
#include "format/records.h"

struct machine {
    bool wide, swapped;
};

static struct machine machine_of(uint64_t magic)
{
    const bool swapped = magic != LIBPROFILE_MAGIC_64 && magic != LIBPROFILE_MAGIC_32;
    return (struct machine){(swapped ? __builtin_bswap64(magic) : magic) == LIBPROFILE_MAGIC_64,
                            swapped};
}

bool is_raw_magic(uint64_t word)
{
    return !machine_of(word).swapped || !machine_of(__builtin_bswap64(word)).swapped;
}

const char *machine_text(uint64_t magic)
{
    static const char *const texts[2][2] = {{"32-bit, little-endian", "32-bit, big-endian"},
                                            {"64-bit, little-endian", "64-bit, big-endian"}};
    const struct machine machine = machine_of(magic);
    return texts[machine.wide][machine.swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)];
}

#define DEFINE_LOAD(bits)                                                                          \
    static uint##bits##_t load_u##bits(struct machine machine, const uint8_t *from)                \
    {                                                                                              \
        const uint##bits##_t value = prf_load_u##bits(from);                                       \
        return machine.swapped ? __builtin_bswap##bits(value) : value;                             \
    }
DEFINE_LOAD(16)
DEFINE_LOAD(32)
DEFINE_LOAD(64)

static uint64_t load_address(struct machine machine, const uint8_t *from)
{
    return machine.wide ? load_u64(machine, from) : load_u32(machine, from);
}

/* These put a number in our byte order where it lies, and give it. */
static uint32_t settle_u32(struct machine machine, uint8_t *place)
{
    prf_store_u32(place, load_u32(machine, place));
    return prf_load_u32(place);
}

static uint64_t settle_u64(struct machine machine, uint8_t *place)
{
    prf_store_u64(place, load_u64(machine, place));
    return prf_load_u64(place);
}

uint32_t raw_version_of(struct prf_span bytes)
{
    return (uint32_t)load_u64(machine_of(prf_load_u64(bytes.data)), bytes.data + 8);
}

/* Offsets in a record, as in prf_format. */
struct record_shape {
    uint8_t size, function, counter_count, sites, bitmap, bitmap_size;
};

#define AT(bits, v, member) offsetof(struct libprofile_record##bits##_v##v, member)
#define SHAPE(bits, v)                                                                             \
    .size = sizeof(struct libprofile_record##bits##_v##v), .function = AT(bits, v, function),      \
    .counter_count = AT(bits, v, counter_count), .sites = AT(bits, v, sites)
#define BITMAP_SHAPE(bits, v)                                                                      \
    SHAPE(bits, v), .bitmap = AT(bits, v, bitmap), .bitmap_size = AT(bits, v, bitmap_size)

static const struct record_shape *shape_of(struct machine machine, const struct prf_format *format)
{
    enum { LAST_WITHOUT_BITMAP = 8 };
    static const struct record_shape shapes[][2] = {
        {{SHAPE(32, 5)}, {SHAPE(64, 5)}},
        {{BITMAP_SHAPE(32, 9)}, {BITMAP_SHAPE(64, 9)}},
        {{BITMAP_SHAPE(32, 10)}, {BITMAP_SHAPE(64, 10)}},
        {{BITMAP_SHAPE(32, 11)}, {BITMAP_SHAPE(64, 11)}}};
    _Static_assert(PRF_LENGTH(shapes) == LIBPROFILE_NEWEST_RAW_VERSION - LAST_WITHOUT_BITMAP + 1,
                   "one row for each kind of record");
    return &shapes[prf_max(format->version, LAST_WITHOUT_BITMAP) - LAST_WITHOUT_BITMAP]
                  [machine.wide];
}

static size_t vtable_size(struct machine machine)
{
    return machine.wide ? sizeof(struct libprofile_vtable64) : sizeof(struct libprofile_vtable32);
}

struct rewriting {
    struct machine machine;
    const struct record_shape *shape;
    struct prf_layout layout; /* their fields, and the places of the parts in our profile */
    struct prf_span rest;     /* of their profile */
    struct buffer *native;
};

static const uint8_t *take(struct rewriting *work, size_t size)
{
    const uint8_t *const taken = work->rest.data;
    work->rest = prf_span_from(work->rest, size);
    return taken;
}

static struct prf_span copy(struct rewriting *work, size_t size)
{
    const struct prf_span copied = {buffer_extend(work->native, size), size};
    prf_copy(copied.data, take(work, size), size);
    return copied;
}

static void copy_up_to(struct rewriting *work, size_t at)
{
    copy(work, at - work->native->size);
}

static struct prf_span copy_part(struct rewriting *work, enum prf_part part)
{
    copy_up_to(work, work->layout.part[part].at);
    return copy(work, work->layout.part[part].size);
}

static enum libprofile_status read_header(struct rewriting *work)
{
    const struct prf_span bytes = work->rest;
    if (bytes.size < 16)
        return LIBPROFILE_TRUNCATED;
    const struct prf_format *const format = prf_format_of(raw_version_of(bytes));
    if (!format)
        return LIBPROFILE_UNKNOWN_VERSION;
    if (bytes.size < format->header_size)
        return LIBPROFILE_TRUNCATED;
    struct prf_layout *const layout = &work->layout;
    prf_layout_decode(layout, format, take(work, format->header_size));
    for (enum prf_field field = 0; field < PRF_FIELDS; field++)
        settle_u64(work->machine, (uint8_t *)&layout->field[field]);
    work->shape = shape_of(work->machine, format);

    /* Only records and vtables differ in size, and neither by as much as twice. */
    if (!prf_layout_place(layout, 2 * bytes.size))
        return LIBPROFILE_TRUNCATED;
    const uint64_t size = layout->values_at - layout->part[PRF_RECORDS].size -
                          layout->part[PRF_VTABLES].size +
                          layout->field[PRF_RECORD_COUNT] * work->shape->size +
                          layout->field[PRF_VTABLE_COUNT] * vtable_size(work->machine);
    return size <= bytes.size ? LIBPROFILE_OK : LIBPROFILE_TRUNCATED;
}

static void write_header(const struct rewriting *work)
{
    struct prf_layout ours = work->layout;
    ours.field[PRF_MAGIC_WORD] = PRF_MAGIC;
    ours.field[PRF_COUNTERS_DELTA] = ours.field[PRF_BITMAP_DELTA] = 0;
    prf_layout_encode(&ours, buffer_extend(work->native, ours.format->header_size));
}

static void rewrite_ids(struct rewriting *work)
{
    for (struct prf_span ids = copy_part(work, PRF_IDS); ids.size >= 8;) {
        const uint64_t length = settle_u64(work->machine, ids.data);
        if (length > ids.size)
            return;
        ids = prf_span_from(ids, prf_min(ids.size, 8 + prf_round_up((size_t)length, 8)));
    }
}

/* Where a pointer of record number `index` leads, by their machine's arithmetic. */
static size_t offset_of(const struct rewriting *work, size_t index, const uint8_t *pointer,
                        enum prf_field delta)
{
    const size_t self = work->layout.format->relative_counters ? index * work->shape->size : 0;
    const uint64_t offset = load_address(work->machine, pointer) + self - work->layout.field[delta];
    return work->machine.wide ? (size_t)offset : (uint32_t)offset;
}

static struct prf_record take_record(struct rewriting *work, size_t index)
{
    const struct machine machine = work->machine;
    const struct record_shape *const shape = work->shape;
    const uint8_t *const bytes = take(work, shape->size);
    struct prf_record record = {
        .name_hash = load_u64(machine, bytes),
        .code_hash = load_u64(machine, bytes + PRF_RECORD_CODE_HASH),
        .function = (uintptr_t)load_address(machine, bytes + shape->function),
        .counters_at = offset_of(work, index, bytes + PRF_RECORD_COUNTERS, PRF_COUNTERS_DELTA),
        .counter_count = load_u32(machine, bytes + shape->counter_count)};
    for (size_t kind = 0; kind < work->layout.format->record.value_kinds; kind++)
        record.sites[kind] = load_u16(machine, bytes + shape->sites + 2 * kind);
    if (shape->bitmap_size) {
        record.bitmap_size = load_u32(machine, bytes + shape->bitmap_size);
        record.bitmap_at = offset_of(work, index, bytes + shape->bitmap, PRF_BITMAP_DELTA);
    }
    return record;
}

/* Returns the number of those that have a block of value data. */
static size_t rewrite_records(struct rewriting *work)
{
    const struct prf_records ours = {.format = work->layout.format};
    size_t blocks = 0;
    for (size_t i = 0; i < work->layout.field[PRF_RECORD_COUNT]; i++) {
        const struct prf_record record = take_record(work, i);
        prf_record_encode(&ours, i, &record, buffer_extend(work->native, ours.format->record.size));
        blocks += prf_record_sites(&record) != 0;
    }
    return blocks;
}

static void rewrite_counters(struct rewriting *work)
{
    const struct prf_span counters = copy_part(work, PRF_COUNTERS);
    if (work->machine.swapped && prf_counter_size(prf_layout_variant(&work->layout)) == 8)
        for (size_t at = 0; at < counters.size; at += 8)
            settle_u64(work->machine, counters.data + at);
}

static void rewrite_vtables(struct rewriting *work)
{
    const struct machine machine = work->machine;
    const size_t size_at = machine.wide ? offsetof(struct libprofile_vtable64, size)
                                        : offsetof(struct libprofile_vtable32, size);
    copy_up_to(work, work->layout.part[PRF_VTABLES].at);
    for (size_t i = 0; i < work->layout.field[PRF_VTABLE_COUNT]; i++) {
        const uint8_t *const bytes = take(work, vtable_size(machine));
        const prf_vtable vtable = {
            load_u64(machine, bytes),
            (uintptr_t)load_address(machine, bytes + offsetof(prf_vtable, address)),
            load_u32(machine, bytes + size_at)};
        prf_copy(buffer_extend(work->native, sizeof vtable), &vtable, sizeof vtable);
    }
}

/* Returns what follows the kind of value that `data` starts with; nothing if it is damaged. */
static struct prf_span settle_kind(struct machine machine, struct prf_span data)
{
    const bool has_addresses = settle_u32(machine, data.data) != LIBPROFILE_COPY_SIZES;
    const uint32_t sites = settle_u32(machine, data.data + 4);
    size_t at = prf_kind_prefix_size(sites);
    if (sites > UINT16_MAX || at > data.size)
        return (struct prf_span){0};
    for (size_t site = 0; site < sites; site++)
        for (size_t left = data.data[PRF_KIND_HEADER_SIZE + site]; left; left--) {
            if (data.size - at < PRF_PAIR_SIZE)
                return (struct prf_span){0};
            const uint64_t value = load_u64(machine, data.data + at);
            /* A 32-bit host has cut the records' addresses, and these must match them. */
            prf_pair_store(data.data + at, has_addresses ? (uintptr_t)value : value,
                           load_u64(machine, data.data + at + 8));
            at += PRF_PAIR_SIZE;
        }
    return prf_span_from(data, at);
}

static void rewrite_block(struct rewriting *work)
{
    const size_t size = prf_max(load_u32(work->machine, work->rest.data), PRF_BLOCK_HEADER_SIZE);
    const struct prf_span block = copy(work, prf_min(size, work->rest.size));
    settle_u32(work->machine, block.data);
    struct prf_span data = prf_span_from(block, PRF_BLOCK_HEADER_SIZE);
    for (uint32_t kinds = settle_u32(work->machine, block.data + 4);
         kinds && data.size >= PRF_KIND_HEADER_SIZE; kinds--)
        data = settle_kind(work->machine, data);
}

enum libprofile_status make_native(struct prf_span bytes, struct buffer *native, size_t *size)
{
    struct rewriting work = {
        .machine = machine_of(prf_load_u64(bytes.data)), .rest = bytes, .native = native};
    const enum libprofile_status status = read_header(&work);
    if (status)
        return status;
    write_header(&work);
    rewrite_ids(&work);
    size_t blocks = rewrite_records(&work);
    rewrite_counters(&work);
    rewrite_vtables(&work);
    copy_up_to(&work, work.layout.values_at);
    for (; blocks && work.rest.size >= PRF_BLOCK_HEADER_SIZE; blocks--)
        rewrite_block(&work);
    *size = bytes.size - work.rest.size;
    return LIBPROFILE_OK;
}
