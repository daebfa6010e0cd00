/* Writes a profile of any raw version to a sink. The same code measures it first. */
#include "profile/profile.h"

struct writer {
    const struct prf_write_plan *plan;
    struct prf_sink *sink; /* NULL while measuring */
    size_t at;
    bool failed;
    size_t staged;
    uint8_t stage[160]; /* gathers small pieces, so that a sink is called less often */
};

_Static_assert(PRF_MAX_HEADER_SIZE <= sizeof((struct writer *)0)->stage, "room for a header");

static void send(struct writer *writer, const void *data, size_t size)
{
    if (size && !writer->failed)
        writer->failed = !writer->sink->put(writer->sink, data, size);
}

static bool flush(struct writer *writer)
{
    send(writer, writer->stage, writer->staged);
    writer->staged = 0;
    return !writer->failed;
}

/* Room for the next `size` bytes, which the caller fills. */
static inline uint8_t *stage(struct writer *writer, size_t size)
{
    if (size > sizeof writer->stage - writer->staged)
        flush(writer);
    writer->at += size;
    writer->staged += size;
    return writer->stage + writer->staged - size;
}

static void put(struct writer *writer, const void *data, size_t size)
{
    if (size > sizeof writer->stage / 2) {
        flush(writer);
        send(writer, data, size);
        writer->at += size;
    } else {
        prf_copy_or_zero(stage(writer, size), data, size);
    }
}

static void put_two_u32(struct writer *writer, size_t first, size_t second)
{
    uint8_t *const place = stage(writer, 8);
    prf_store_u32(place, (uint32_t)first);
    prf_store_u32(place + 4, (uint32_t)second);
}

static void pad_to(struct writer *writer, size_t at)
{
    put(writer, NULL, at - writer->at);
}

/* Pads up to a part. False if the profile has nothing in it. */
static bool start_part(struct writer *writer, enum prf_part part)
{
    pad_to(writer, writer->plan->layout.part[part].at);
    return writer->plan->layout.part[part].size != 0;
}

static void put_part(struct writer *writer, enum prf_part part, const void *data)
{
    if (start_part(writer, part))
        put(writer, data, writer->plan->layout.part[part].size);
}

static size_t function_count(const struct prf_write_plan *plan)
{
    return plan->subset ? plan->subset->count : plan->module->records.count;
}

/* The record of the profile's function number `i`. */
static struct prf_record function_at(const struct prf_write_plan *plan, size_t i)
{
    return prf_record_as(&plan->module->records, plan->subset ? plan->subset->indices[i] : i,
                         plan->format);
}

PRF_OWN_FRAME static void put_records(struct writer *writer)
{
    const struct prf_write_plan *const plan = writer->plan;
    const struct prf_records *const own = &plan->module->records;
    if (plan->format == own->format && !plan->subset && !own->counters_gap.size &&
        !own->bitmap_gap.size) {
        put(writer, own->data, own->size);
        return;
    }
    const struct prf_records written = {
        .format = plan->format,
        .counters_delta =
            (uintptr_t)plan->layout.field[PRF_COUNTERS_DELTA] + plan->layout.coff_padding,
        .bitmap_delta = (uintptr_t)plan->layout.field[PRF_BITMAP_DELTA]};
    size_t counters_at = 0, bitmap_at = 0;
    for (size_t i = 0; i < function_count(plan); i++) {
        struct prf_record record = function_at(plan, i);
        if (plan->subset) {
            record.counters_at = counters_at;
            record.bitmap_at = bitmap_at;
            counters_at += record.counter_count * prf_counter_size(plan->module->variant);
            bitmap_at += record.bitmap_size;
        }
        prf_record_encode(&written, i, &record, stage(writer, plan->format->record.size));
    }
}

static void put_uncounted(struct writer *writer, const struct prf_array *array, size_t end)
{
    if (!prf_uncounted_byte(array->rule))
        pad_to(writer, end);
    while (writer->at < end) {
        const size_t size = prf_min(end - writer->at, sizeof writer->stage);
        prf_fill(stage(writer, size), prf_uncounted_byte(array->rule), size);
    }
}

static void put_counts(struct writer *writer, const struct prf_array *array, struct prf_range range)
{
    const size_t origin = writer->at - range.at;
    const size_t end = range.at + range.size;
    for (struct prf_counted_range part = {.at = range.at}; prf_next_range(array, &part, end);) {
        put_uncounted(writer, array, origin + part.at);
        if (!array->subtracted) {
            put(writer, part.data, part.size);
            continue;
        }
        for (size_t done = 0; done < part.size; done += sizeof writer->stage) {
            const size_t size = prf_min(part.size - done, sizeof writer->stage);
            prf_array_read(array, part.at + done, size, stage(writer, size));
        }
    }
    put_uncounted(writer, array, origin + end);
}

PRF_OWN_FRAME static void put_array(struct writer *writer, enum prf_array_kind kind)
{
    const struct prf_write_plan *const plan = writer->plan;
    const struct prf_array *const array = &plan->array[kind];
    if (!start_part(writer, prf_part_of_array(kind)))
        return;
    if (!plan->subset) {
        put_counts(writer, array, (struct prf_range){0, array->size});
        return;
    }
    for (size_t i = 0; i < plan->subset->count; i++) {
        const struct prf_record record = function_at(plan, i);
        put_counts(writer, array, prf_range_of(plan->module, &record, kind));
    }
}

/* Where one record's values come from: its lists of nodes, or its entries in a value list. */
struct source {
    const uintptr_t *heads;
    struct prf_entries entries;
    size_t block;
};

/* If another thread evicts a value during the write, a copy size can appear twice, and readers
 * refuse that. The second becomes a size above any that the hook records, with a count of zero. */
enum { LARGEST_BUCKET = 513 };

static void put_pair(struct writer *writer, uint32_t kind, uint32_t *seen, size_t place,
                     uint64_t value, uint64_t count)
{
    if (kind == LIBPROFILE_COPY_SIZES && value <= LARGEST_BUCKET) {
        const uint32_t bit = UINT32_C(1) << value % 32;
        const bool repeated = seen[value / 32] & bit;
        seen[value / 32] |= bit;
        value = repeated ? LARGEST_BUCKET + 1 + place : value;
        count = repeated ? 0 : count;
    }
    prf_pair_store(stage(writer, PRF_PAIR_SIZE), value, count);
}

/* Counts the pairs of the source's next site, and with `emit` writes them. */
static size_t take_site(struct writer *writer, struct source *source, uint32_t kind, uint32_t index,
                        bool emit)
{
    const struct prf_write_plan *const plan = writer->plan;
    uint32_t seen[LARGEST_BUCKET / 32 + 1];
    size_t length = 0;
    if (emit && kind == LIBPROFILE_COPY_SIZES)
        prf_fill(seen, 0, sizeof seen);
    if (source->heads) {
        PRF_FOR_EACH_NODE (node, plan->module->values, source->heads, 0, plan->sequence) {
            if (emit)
                put_pair(writer, kind, seen, length, node->value, node->count);
            length++;
        }
        source->heads++;
        return length;
    }
    struct prf_entries site = prf_take_site(&source->entries, source->block, kind, index);
    for (; site.next != site.end; site.next++, length++)
        if (emit)
            put_pair(writer, kind, seen, length, site.next->value, site.next->count);
    return length;
}

static void put_kind(struct writer *writer, struct source *source, uint32_t kind, uint32_t sites)
{
    const size_t pairs_at = writer->at + prf_kind_prefix_size(sites);
    struct source lengths = *source;
    put_two_u32(writer, kind, sites);
    for (uint32_t index = 0; index < sites; index++)
        *stage(writer, 1) = (uint8_t)take_site(writer, &lengths, kind, index, false);
    pad_to(writer, pairs_at);
    for (uint32_t index = 0; index < sites; index++)
        take_site(writer, source, kind, index, true);
}

static void put_block(struct writer *writer, struct source *source, const struct prf_record *record,
                      bool wanted)
{
    struct source start = *source;
    size_t kinds = 0, size = PRF_BLOCK_HEADER_SIZE;
    for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++) {
        kinds += record->sites[kind] != 0;
        size += record->sites[kind] ? prf_kind_prefix_size(record->sites[kind]) : 0;
        for (uint32_t index = 0; index < record->sites[kind]; index++)
            size += PRF_PAIR_SIZE * take_site(writer, source, kind, index, false);
    }
    if (!wanted)
        return;
    if (!writer->sink) {
        writer->at += size;
        return;
    }
    put_two_u32(writer, size, kinds);
    for (uint32_t kind = 0; kind < LIBPROFILE_VALUE_KINDS; kind++)
        if (record->sites[kind])
            put_kind(writer, &start, kind, record->sites[kind]);
}

PRF_INLINE bool has_values(const struct source *source, const struct prf_record *record)
{
    const struct prf_entries *const rest = &source->entries;
    return rest->next != rest->end ? prf_block_of(rest->next) == source->block
                                   : !prf_are_untouched(source->heads, prf_record_sites(record));
}

static void put_value_data(struct writer *writer)
{
    const struct prf_write_plan *const plan = writer->plan;
    const struct prf_records *const records = &plan->module->records;
    struct source source = {0};
    if (plan->value_list)
        source.entries = prf_entries_of(plan->value_list);
    size_t chosen = 0;
    for (size_t i = 0; plan->module->traits.has_sites && chosen < function_count(plan); i++) {
        const bool wanted = !plan->subset || plan->subset->indices[chosen] == i;
        struct prf_record record = prf_record_at(records, i);
        prf_record_narrow(&record, plan->format);
        chosen += wanted;
        if (!prf_record_sites(&record))
            continue;
        if (!plan->value_list)
            source.heads = prf_site_heads(records->format, prf_record_bytes(records, i));
        if (!prf_may_be_idle(&record) || has_values(&source, &record)) {
            const struct prf_record whole = prf_record_as(records, i, plan->format);
            put_block(writer, &source, &whole, wanted);
        } else if (wanted && writer->sink) {
            prf_store_idle_block(stage(writer, PRF_IDLE_BLOCK_SIZE), &record);
        } else if (wanted) {
            writer->at += PRF_IDLE_BLOCK_SIZE;
        }
        source.block++;
    }
}

struct prf_write_plan prf_write_plan(const struct prf_module *module,
                                     const struct prf_format *format)
{
    return (struct prf_write_plan){.module = module,
                                   .format = format,
                                   .array = module->array,
                                   .names = module->names,
                                   .sequence = prf_values_now(module->values)};
}

void prf_write_plan_init(struct prf_write_plan *plan, const struct prf_module *module,
                         const struct prf_format *format)
{
    *plan = prf_write_plan(module, format);
}

void prf_lay_out(struct prf_write_plan *plan)
{
    uint64_t *const field = plan->layout.field;
    prf_module_describe(plan->module, plan->format, &plan->layout);
    field[PRF_NAMES_SIZE] = plan->names.size;
    if (plan->subset) {
        field[PRF_RECORD_COUNT] = plan->subset->count;
        uint64_t counters = field[PRF_BITMAP_SIZE] = 0;
        for (size_t i = 0; i < plan->subset->count; i++) {
            const struct prf_record record = function_at(plan, i);
            counters += record.counter_count;
            field[PRF_BITMAP_SIZE] += record.bitmap_size;
        }
        prf_layout_count(&plan->layout, counters);
    }
    /* Stock ignores page padding, and would merge into a live slot at the wrong place. Without the
     * COFF padding the header has one counter fewer than it expects, so it refuses instead. */
    if (plan->page_size && plan->layout.coff_padding && field[PRF_RECORD_COUNT]) {
        field[PRF_COUNTER_COUNT]--;
        field[PRF_COUNTERS_DELTA] += plan->layout.coff_padding;
        plan->layout.coff_padding = 0;
    }
    prf_layout_pad(&plan->layout, plan->page_size ? plan->page_size : 8, plan->start);
    struct writer measure = {.plan = plan, .at = plan->layout.values_at};
    put_value_data(&measure);
    plan->size = measure.at;
}

bool prf_write(const struct prf_write_plan *plan, struct prf_sink *sink)
{
    const struct prf_module *const module = plan->module;
    struct writer writer = {.plan = plan, .sink = sink};
    prf_layout_encode(&plan->layout, stage(&writer, plan->format->header_size));
    if (start_part(&writer, PRF_IDS)) {
        prf_store_u64(stage(&writer, 8), module->build_id.size);
        put(&writer, module->build_id.data, module->build_id.size);
    }
    if (start_part(&writer, PRF_RECORDS))
        put_records(&writer);
    put_array(&writer, PRF_COUNTER_ARRAY);
    put_array(&writer, PRF_BITMAP_ARRAY);
    put_part(&writer, PRF_UNIFORM_COUNTERS, module->uniform_counters.data);
    put_part(&writer, PRF_NAMES, plan->names.data);
    put_part(&writer, PRF_VTABLES, module->vtables.data);
    put_part(&writer, PRF_VTABLE_NAMES, module->vtable_names.data);
    pad_to(&writer, plan->layout.values_at);
    put_value_data(&writer);
    return flush(&writer);
}

struct memory_sink {
    struct prf_sink sink;
    uint8_t *next;
};

static bool put_in_memory(struct prf_sink *sink, const void *data, size_t size)
{
    struct memory_sink *const memory = (struct memory_sink *)sink;
    prf_copy_or_zero(memory->next, data, size);
    memory->next += size;
    return true;
}

void prf_write_to_memory(const struct prf_write_plan *plan, void *memory)
{
    prf_write(plan, &(struct memory_sink){{put_in_memory}, memory}.sink);
}
