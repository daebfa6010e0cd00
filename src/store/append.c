/* Appends a profile so that the file stays readable if we are killed at any moment.
 *
 * Readers skip zeros between profiles and bytes that a profile calls padding, and a write within
 * one page happens whole or not at all. So a tiny profile, the placeholder, goes first and claims
 * the space as padding. The body is written there, and the real first page then replaces it. */
#include "store/private.h"

/* Readers before LLVM 16 fail on a later profile with no records, so their placeholder has one
 * function that never ran. These are its names section, and the first half of the name's MD5. */
static const char placeholder_names[] = "\x15\0libprofile.unfinished";
#define PLACEHOLDER_NAME_HASH UINT64_C(0x0560AD5304AE9701)

bool prf_is_placeholder(const struct prf_profile *profile)
{
    if (profile->records.count == 1)
        return prf_record_at(&profile->records, 0).name_hash == PLACEHOLDER_NAME_HASH;
    return !profile->records.count && !profile->layout.part[PRF_COUNTERS].size;
}

/* Encodes the placeholder that has a function, and returns its size. Header padding would lie
 * before the name, so it is the last value block that claims the space of the real profile. */
static size_t encode_with_function(struct prf_layout *layout, const struct prf_write_plan *plan,
                                   uint8_t *bytes)
{
    const struct prf_record record = {
        .name_hash = PLACEHOLDER_NAME_HASH, .counter_count = 1, .sites = {1}};
    layout->field[PRF_RECORD_COUNT] = 1;
    layout->field[PRF_COUNTER_COUNT] = record.counter_count;
    layout->field[PRF_NAMES_SIZE] = sizeof placeholder_names - 1;
    prf_layout_pad(layout, 8, 0);
    prf_layout_encode(layout, bytes);
    prf_record_encode(&(struct prf_records){.format = plan->format}, 0, &record,
                      bytes + layout->part[PRF_RECORDS].at);
    prf_copy(bytes + layout->part[PRF_NAMES].at, placeholder_names, sizeof placeholder_names - 1);
    const uint32_t block[] = {(uint32_t)(plan->size - layout->values_at), 1,
                              LIBPROFILE_CALL_TARGETS, 1};
    prf_copy(bytes + layout->values_at, block, sizeof block);
    return layout->values_at + PRF_BLOCK_HEADER_SIZE + prf_kind_prefix_size(1);
}

enum { PAGE = 4096, MAX_PLACEHOLDER_SIZE = 256 };

/* The page cache takes a whole aligned window faster than a few pages of it, and a wide one faster
 * still. Only a long profile repays the memory for that. */
enum { WINDOW = 64 * 1024, WIDE_WINDOW = 256 * 1024, WORTH_WIDENING = 4 * 1024 * 1024 };
enum { MAX_RANGES = 64 };

/* Keeps the first page in `head`, skips zeros whose space is reserved, and gathers small pieces
 * into large writes. Offsets are the file's. */
struct body_sink {
    struct prf_sink sink;
    const struct prf_file *file;
    struct prf_span head;
    uint8_t *buffer; /* zeros, except in `ranges` */
    size_t window, start, at;
    size_t buffer_at; /* where the buffer starts; it ends with that window */
    size_t count;
    struct range {
        uint32_t begin, end;
    } ranges[MAX_RANGES];
    bool reserved;
    int error;
};

static void write_part(struct body_sink *body, size_t at, const uint8_t *data, size_t size)
{
    if (!body->error)
        body->error = prf_os_write(body->file, at, data, size);
}

static void flush(struct body_sink *body)
{
    const struct range *const all = body->ranges;
    size_t begin = all->begin, end = body->count ? all[body->count - 1].end : begin;
    if (!body->reserved || end - begin >= body->window / 4) {
        begin = 0;
        end = body->at - body->buffer_at;
    }
    write_part(body, body->buffer_at + begin, body->buffer + begin, end - begin);
    for (size_t i = 0; i < body->count; i++)
        prf_fill(body->buffer + all[i].begin, 0, all[i].end - all[i].begin);
    body->buffer_at = body->at;
    body->count = 0;
}

static void gather(struct body_sink *body, const uint8_t *data, size_t size)
{
    enum { NEARBY = 512 };
    const size_t place = body->at - body->buffer_at;
    if (!body->count ||
        (body->count < MAX_RANGES && place > body->ranges[body->count - 1].end + NEARBY))
        body->ranges[body->count++].begin = (uint32_t)place;
    body->ranges[body->count - 1].end = (uint32_t)(place + size);
    prf_copy(body->buffer + place, data, size);
}

static bool put_body(struct prf_sink *sink, const void *piece, size_t size)
{
    struct body_sink *const body = (struct body_sink *)sink;
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *const data = piece ? (const uint8_t *)piece + done : NULL;
        const bool is_long = size - done >= body->window;
        if (body->at < body->buffer_at) {
            part = prf_min(size - done, body->buffer_at - body->at);
            prf_copy_or_zero(body->head.data + (body->at - body->start), data, part);
            body->at += part;
        } else if (data && is_long) {
            flush(body);
            write_part(body, body->at, data, part = size - done);
            body->buffer_at = body->at += part;
        } else {
            part = prf_min(size - done, body->window - (body->at & (body->window - 1)));
            if (data)
                gather(body, data, part);
            if (!((body->at += part) & (body->window - 1)))
                flush(body);
        }
    }
    return !body->error;
}

/* Extends the file past the new profile and its room. Blocks from fallocate are quicker to write,
 * but slow to free, which a file that the next run empties would pay for. */
static int make_space(struct body_sink *body, const struct prf_file_end *end, size_t size,
                      const struct prf_write_plan *plan)
{
    enum { WORTH_RESERVING = 256 * 1024, ALWAYS_WORTH_RESERVING = 4 * 1024 * 1024 };
    const size_t reach = plan->start + plan->size;
    body->reserved = plan->size >= (end->persistent ? WORTH_RESERVING : ALWAYS_WORTH_RESERVING) &&
                     prf_os_reserve(body->file, size, reach + end->room - size);
    /* Stock calls no ftruncate on a plain file, so a seccomp filter may kill for one. */
    return body->reserved ? 0 : prf_os_write(body->file, reach - 1, NULL, 1 + end->room);
}

PRF_OWN_FRAME static void write_placeholder(struct body_sink *body, const struct prf_file_end *end,
                                            const struct prf_write_plan *plan,
                                            struct prf_span scratch)
{
    struct prf_layout *const layout = prf_scratch_take(&scratch, sizeof *layout);
    uint8_t *const bytes = prf_scratch_take(&scratch, MAX_PLACEHOLDER_SIZE);
    size_t size = plan->format->header_size;
    prf_layout_init(layout, plan->format, plan->module->variant);
    if (plan->format->skips_empty_profiles || !end->size) {
        prf_layout_encode(layout, bytes);
        /* Readers refuse a file that starts with zeros, so a header goes in before it grows. */
        if (!end->size)
            write_part(body, 0, bytes, size);
        prf_store_u64(bytes + plan->format->field_at[PRF_PADDING_AFTER_COUNTERS],
                      plan->size - size);
    } else {
        size = encode_with_function(layout, plan, bytes);
    }
    if (!body->error)
        body->error = make_space(body, end, end->size ? end->size : size, plan);
    write_part(body, plan->start, bytes, size);
}

int prf_append(const struct prf_file *file, struct prf_file_end end, struct prf_write_plan *plan,
               struct prf_span scratch)
{
    const size_t size = end.size;
    plan->start = prf_round_up(size, 8);
    if (plan->start % PAGE + MAX_PLACEHOLDER_SIZE > PAGE)
        plan->start = prf_round_up(size, PAGE);
    prf_lay_out(plan);
    const size_t head_size = prf_min(plan->size, PAGE - plan->start % PAGE);
    struct body_sink *const body = prf_scratch_take(&scratch, sizeof *body);
    body->sink.put = put_body;
    body->file = file;
    struct prf_span wide = prf_allocate(plan->size < WORTH_WIDENING ? 0 : WIDE_WINDOW);
    body->window = wide.data ? WIDE_WINDOW : WINDOW;
    const size_t buffer_size = prf_min(plan->size - head_size, body->window);
    body->at = body->start = plan->start;
    body->buffer_at = plan->start + head_size;
    if (plan->size > head_size)
        write_placeholder(body, &end, plan, scratch);
    else if (end.room)
        body->error = prf_extend(file, size, plan->start + plan->size + end.room);
    /* Taken only now, as write_placeholder used the same scratch. */
    body->head = (struct prf_span){prf_scratch_take(&scratch, head_size), head_size};
    if (buffer_size == body->window)
        prf_prefault(wide.data ? wide : prf_span_from(scratch, scratch.size - WINDOW), buffer_size);
    body->buffer = wide.data ? wide.data : prf_scratch_take(&scratch, buffer_size);
    if (!body->error && prf_write(plan, &body->sink))
        flush(body);
    prf_release(&wide);
    write_part(body, plan->start, body->head.data, head_size);
    if (body->error)
        prf_os_resize(file, size);
    return body->error;
}

int prf_append_at_once(const struct prf_file *file, size_t size, struct prf_write_plan *plan,
                       struct prf_span scratch)
{
    plan->start = size;
    prf_lay_out(plan);
    struct prf_span memory = prf_allocate(plan->size);
    if (!memory.data)
        return prf_append(file, (struct prf_file_end){.size = size}, plan, scratch);
    prf_write_to_memory(plan, memory.data);
    const int error = prf_os_send_to_end(file, memory.data, memory.size, &plan->start);
    prf_release(&memory);

    /* A write that stopped half way is taken back, unless another has come after it. */
    struct prf_file_info info;
    if (error && !prf_os_file_info(file, &info) && info.size > size &&
        info.size < size + plan->size)
        prf_os_resize(file, size);
    return error;
}
