#include "store/private.h"

/* Readers before LLVM 16 fail on a later profile with no records. Their cover has one function
 * that never ran: the sizes of a names section, a name, and the first half of its MD5. */
static const char cover_names[] = "\x15\0libprofile.unfinished";
#define COVER_NAME_HASH UINT64_C(0x0560AD5304AE9701)

bool prf_is_cover(const struct prf_profile *profile)
{
    if (profile->records.count == 1)
        return prf_record_at(&profile->records, 0).name_hash == COVER_NAME_HASH;
    return !profile->records.count && !profile->layout.part[PRF_COUNTERS].size;
}

void prf_make_cover(struct prf_cover *cover, const struct prf_draft *draft)
{
    const struct prf_format *const format = draft->format;
    struct prf_layout *const layout = &cover->layout;
    prf_layout_init(layout, format, draft->module->variant);
    if (format->skips_empty_profiles || draft->start == 0) {
        cover->size = format->header_size;
        cover->stretch_at = format->field_at[PRF_PADDING_AFTER_COUNTERS];
        cover->stretch_size = sizeof(uint64_t);
        prf_store_u64(cover->stretched, draft->size - cover->size);
        prf_layout_encode(layout, cover->bytes);
        return;
    }
    /* Padding would lie before the name. A value block comes last, and can have slack. */
    const struct prf_record record = {
        .name_hash = COVER_NAME_HASH, .counter_count = 1, .sites = {1}};
    layout->field[PRF_RECORD_COUNT] = 1;
    layout->field[PRF_COUNTER_COUNT] = record.counter_count;
    layout->field[PRF_NAMES_SIZE] = sizeof cover_names - 1;
    prf_layout_pad(layout, 8, 0);
    prf_layout_encode(layout, cover->bytes);
    prf_record_encode(&(struct prf_records){.format = format}, 0, &record,
                      cover->bytes + layout->part[PRF_RECORDS].at);
    prf_copy(cover->bytes + layout->part[PRF_NAMES].at, cover_names, sizeof cover_names - 1);
    const uint32_t block[] = {PRF_BLOCK_HEADER_SIZE + (uint32_t)prf_kind_prefix_size(1), 1,
                              LIBPROFILE_CALL_TARGETS, 1};
    prf_copy(cover->bytes + layout->values_at, block, sizeof block);
    cover->size = layout->values_at + block[0];
    cover->stretch_at = layout->values_at;
    cover->stretch_size = sizeof(uint32_t);
    prf_store_u32(cover->stretched, (uint32_t)(draft->size - layout->values_at));
}

enum { PAGE = 4096 };

/* The page cache takes a whole aligned window faster than a few pages of it, and a wide one faster
 * still. Only a long profile repays the memory for that. */
enum { WINDOW = 64 * 1024, WIDE_WINDOW = 256 * 1024, WORTH_WIDENING = 4 * 1024 * 1024 };
enum { MAX_STRETCHES = 64 };

/* Holds the first page back, skips zeros that have their space, and gathers small pieces. Places
 * are the file's. */
struct body_sink {
    struct prf_sink sink;
    const struct prf_file *file;
    struct prf_span head;
    uint8_t *buffer; /* zeros, but for the stretches */
    size_t window, start, at;
    size_t opened; /* where the buffer starts; it ends with that window */
    size_t count;
    struct stretch {
        uint32_t begin, end;
    } stretches[MAX_STRETCHES];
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
    const struct stretch *const all = body->stretches;
    size_t begin = all->begin, end = body->count ? all[body->count - 1].end : begin;
    if (!body->reserved || end - begin >= body->window / 4) {
        begin = 0;
        end = body->at - body->opened;
    }
    write_part(body, body->opened + begin, body->buffer + begin, end - begin);
    for (size_t i = 0; i < body->count; i++)
        prf_fill(body->buffer + all[i].begin, 0, all[i].end - all[i].begin);
    body->opened = body->at;
    body->count = 0;
}

static void gather(struct body_sink *body, const uint8_t *data, size_t size)
{
    enum { NEARBY = 512 };
    const size_t place = body->at - body->opened;
    if (!body->count ||
        (body->count < MAX_STRETCHES && place > body->stretches[body->count - 1].end + NEARBY))
        body->stretches[body->count++].begin = (uint32_t)place;
    body->stretches[body->count - 1].end = (uint32_t)(place + size);
    prf_copy(body->buffer + place, data, size);
}

static bool put_body(struct prf_sink *sink, const void *piece, size_t size)
{
    struct body_sink *const body = (struct body_sink *)sink;
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *const data = piece ? (const uint8_t *)piece + done : NULL;
        const bool is_long = size - done >= body->window;
        if (body->at < body->opened) {
            part = prf_min(size - done, body->opened - body->at);
            prf_copy_or_zero(body->head.data + (body->at - body->start), data, part);
            body->at += part;
        } else if (data && is_long) {
            flush(body);
            write_part(body, body->at, data, part = size - done);
            body->opened = body->at += part;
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

/* Makes the file reach past the draft and its room. Reserved blocks are quicker to write, but are
 * real at once, and a file that is soon emptied then pays to give them back. */
static int make_space(struct body_sink *body, const struct prf_file_end *end, size_t size,
                      const struct prf_draft *draft)
{
    enum { WORTH_RESERVING = 256 * 1024, ALWAYS_WORTH_RESERVING = 4 * 1024 * 1024 };
    const size_t reach = draft->start + draft->size;
    body->reserved = draft->size >= (end->lasting ? WORTH_RESERVING : ALWAYS_WORTH_RESERVING) &&
                     prf_os_reserve(body->file, size, reach + end->room - size);
    /* Stock does not resize a plain file, so a program's filter may kill for that. */
    return body->reserved ? 0 : prf_os_write(body->file, reach - 1, NULL, 1 + end->room);
}

PRF_OWN_FRAME static int spread_cover(struct body_sink *body, const struct prf_file_end *end,
                                      const struct prf_draft *draft, struct prf_span scratch)
{
    struct prf_cover *const cover = prf_carve(&scratch, sizeof *cover);
    prf_make_cover(cover, draft);
    /* Zeros may follow a profile, but may not open a file. */
    int error = end->size ? 0 : prf_os_write(body->file, 0, cover->bytes, cover->size);
    if (!error)
        error = make_space(body, end, end->size ? end->size : cover->size, draft);
    prf_copy(cover->bytes + cover->stretch_at, cover->stretched, cover->stretch_size);
    return error ? error : prf_os_write(body->file, draft->start, cover->bytes, cover->size);
}

int prf_append(const struct prf_file *file, struct prf_file_end end, struct prf_draft *draft,
               struct prf_span scratch)
{
    const size_t size = end.size;
    draft->start = prf_round_up(size, 8);
    if (draft->start % PAGE + PRF_MAX_COVER_SIZE > PAGE)
        draft->start = prf_round_up(size, PAGE);
    prf_plan(draft);
    const size_t head_size = prf_min(draft->size, PAGE - draft->start % PAGE);
    struct body_sink *const body = prf_carve(&scratch, sizeof *body);
    body->sink.put = put_body;
    body->file = file;
    struct prf_span wide = prf_allocate(draft->size < WORTH_WIDENING ? 0 : WIDE_WINDOW);
    body->window = wide.data ? WIDE_WINDOW : WINDOW;
    const size_t buffer_size = prf_min(draft->size - head_size, body->window);
    body->at = body->start = draft->start;
    body->opened = draft->start + head_size;
    if (draft->size > head_size)
        body->error = spread_cover(body, &end, draft, scratch);
    else if (end.room)
        body->error = prf_extend(file, size, draft->start + draft->size + end.room);
    /* Only now, as the cover lay in the scratch too. */
    body->head = (struct prf_span){prf_carve(&scratch, head_size), head_size};
    if (buffer_size == body->window)
        prf_os_prefault(wide.data ? wide : prf_span_from(scratch, scratch.size - WINDOW),
                        buffer_size);
    body->buffer = wide.data ? wide.data : prf_carve(&scratch, buffer_size);
    if (!body->error && prf_write(draft, &body->sink))
        flush(body);
    prf_release(&wide);
    if (!body->error)
        body->error = prf_os_write(file, draft->start, body->head.data, head_size);
    if (body->error)
        prf_os_resize(file, size);
    return body->error;
}

int prf_append_at_once(const struct prf_file *file, size_t size, struct prf_draft *draft,
                       struct prf_span scratch)
{
    draft->start = size;
    prf_plan(draft);
    struct prf_span memory = prf_allocate(draft->size);
    if (!memory.data)
        return prf_append(file, (struct prf_file_end){.size = size}, draft, scratch);
    prf_write_to_memory(draft, memory.data);
    const int error = prf_os_send_to_end(file, memory.data, memory.size, &draft->start);
    prf_release(&memory);

    /* A write that stopped half way is taken back, unless another has come after it. */
    struct prf_file_info info;
    if (error && !prf_os_file_info(file, &info) && info.size > size &&
        info.size < size + draft->size)
        prf_os_resize(file, size);
    return error;
}
