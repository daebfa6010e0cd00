#include "tool/binary/bitstream.h"

#include <stdlib.h>

enum { WORD = 32, OUTERMOST_WIDTH = 2 };

/* Far above real use. Without them, a few bits could stand for much work. */
enum { MOST_FIELDS = 64, MOST_ABBREVIATIONS = 256 };

enum encoding { LITERAL, FIXED, VARIABLE, ARRAY, CHARACTER, BLOB };

struct abbreviation {
    uint64_t block_id; /* if it is shared */
    size_t count;
    struct field {
        enum encoding encoding;
        uint64_t value; /* a literal, or a width */
    } fields[MOST_FIELDS];
};

static bool require(struct bitstream *stream, bool sound)
{
    stream->failed |= !sound;
    return !stream->failed;
}

static uint64_t bits_left(const struct bitstream *stream)
{
    return 8 * (uint64_t)stream->bytes.size - stream->at;
}

static void skip_bits(struct bitstream *stream, uint64_t count)
{
    if (require(stream, count <= bits_left(stream)))
        stream->at += count;
}

static void align(struct bitstream *stream)
{
    skip_bits(stream, -stream->at % WORD);
}

/* `width` is at most WORD. */
static uint64_t take_fixed(struct bitstream *stream, uint64_t width)
{
    const uint64_t start = stream->at;
    uint64_t bits = 0;
    skip_bits(stream, width);
    for (uint64_t end = (stream->at + 7) / 8; end > start / 8; end--)
        bits = bits << 8 | stream->bytes.data[end - 1];
    return stream->failed ? 0 : bits >> start % 8 & ((UINT64_C(1) << width) - 1);
}

/* In pieces, each with a top bit that says whether another follows. `width` is at least 2. */
static uint64_t take_variable(struct bitstream *stream, uint64_t width)
{
    const uint64_t more = UINT64_C(1) << (width - 1);
    uint64_t value = 0;
    for (uint64_t shift = 0; require(stream, shift < 64); shift += width - 1) {
        const uint64_t piece = take_fixed(stream, width);
        value |= (piece & ~more) << shift;
        if (!(piece & more))
            return value;
    }
    return 0;
}

/* Of a series whose items take at least a bit each. */
static uint64_t take_length(struct bitstream *stream)
{
    const uint64_t length = take_variable(stream, 6);
    return require(stream, length <= bits_left(stream)) ? length : 0;
}

static struct field take_field(struct bitstream *stream)
{
    if (take_fixed(stream, 1))
        return (struct field){LITERAL, take_variable(stream, 8)};
    const uint64_t encoding = take_fixed(stream, 3);
    if (encoding != FIXED && encoding != VARIABLE) {
        const bool known = require(stream, encoding >= ARRAY && encoding <= BLOB);
        return (struct field){known ? (enum encoding)encoding : LITERAL, 0};
    }
    const uint64_t width = take_variable(stream, 5);
    const bool sound = require(stream, width <= WORD && (encoding == FIXED || width != 1));
    return sound && width ? (struct field){(enum encoding)encoding, width}
                          : (struct field){LITERAL, 0};
}

static void take_abbreviation(struct bitstream *stream, struct abbreviations *list)
{
    struct abbreviation made = {0};
    const uint64_t count = take_variable(stream, 5);
    require(stream, count && count <= MOST_FIELDS && list->count < MOST_ABBREVIATIONS);
    while (!stream->failed && made.count < count)
        made.fields[made.count++] = take_field(stream);
    if (!stream->failed)
        *APPEND(list->each, list->count) = made;
}

static uint64_t take_scalar(struct bitstream *stream, struct field field)
{
    static const char characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    if (field.encoding == FIXED)
        return take_fixed(stream, field.value);
    if (field.encoding == VARIABLE)
        return take_variable(stream, field.value);
    if (field.encoding == CHARACTER)
        return (uint8_t)characters[take_fixed(stream, 6)];
    require(stream, field.encoding == LITERAL);
    return field.value;
}

static void add_operand(struct entry *entry, uint64_t operand)
{
    if (entry->count == entry->capacity)
        *APPEND(entry->operands, entry->capacity) = 0;
    entry->operands[entry->count++] = operand;
}

static void take_array(struct bitstream *stream, struct field element, struct entry *entry)
{
    require(stream, element.encoding != LITERAL);
    for (uint64_t left = take_length(stream); left && !stream->failed; left--)
        add_operand(entry, take_scalar(stream, element));
}

static void skip_blob(struct bitstream *stream)
{
    const uint64_t size = take_length(stream);
    align(stream);
    skip_bits(stream, 8 * size);
    align(stream);
}

static void take_abbreviated(struct bitstream *stream, const struct abbreviation *form,
                             struct entry *entry)
{
    entry->code = take_scalar(stream, form->fields[0]);
    for (size_t i = 1; i < form->count; i++)
        if (form->fields[i].encoding == ARRAY && i + 1 < form->count)
            take_array(stream, form->fields[++i], entry);
        else if (form->fields[i].encoding == BLOB)
            skip_blob(stream);
        else
            add_operand(entry, take_scalar(stream, form->fields[i]));
}

static struct block take_block_head(struct bitstream *stream)
{
    const uint64_t id = take_variable(stream, 8), width = take_variable(stream, 4);
    align(stream);
    const uint64_t size = WORD * take_fixed(stream, WORD);
    if (!require(stream, width && width <= WORD && size <= bits_left(stream)))
        return (struct block){0};
    return (struct block){.id = id, .end = stream->at + size, .width = (uint32_t)width};
}

enum { END_BLOCK, INNER_BLOCK, NEW_ABBREVIATION, PLAIN_RECORD, FIRST_ABBREVIATED };

static uint64_t take_kind(struct bitstream *stream, const struct block *block)
{
    if (block->width)
        return take_fixed(stream, block->width);
    /* The outermost level has only blocks, and ends with the file or with zeros that pad it. */
    const uint64_t kind = bits_left(stream) < WORD ? 0 : take_fixed(stream, OUTERMOST_WIDTH);
    return require(stream, kind <= INNER_BLOCK) ? kind : END_BLOCK;
}

bool take_entry(struct bitstream *stream, struct block *block, struct entry *entry)
{
    uint64_t kind;
    while ((kind = take_kind(stream, block)) == NEW_ABBREVIATION)
        take_abbreviation(stream, &block->abbreviations);
    entry->is_block = kind == INNER_BLOCK;
    entry->count = 0;
    if (kind == INNER_BLOCK) {
        entry->block = take_block_head(stream);
    } else if (kind == PLAIN_RECORD) {
        entry->code = take_variable(stream, 6);
        take_array(stream, (struct field){VARIABLE, 6}, entry);
    } else if (kind != END_BLOCK) {
        const uint64_t number = kind - FIRST_ABBREVIATED;
        if (require(stream, number < block->abbreviations.count))
            take_abbreviated(stream, &block->abbreviations.each[number], entry);
    } else if (block->width) {
        align(stream);
        require(stream, stream->at == block->end);
    }
    if (kind != END_BLOCK && !stream->failed)
        return true;
    free(block->abbreviations.each);
    block->abbreviations = (struct abbreviations){0};
    return false;
}

struct block enter_block(const struct bitstream *stream, const struct entry *entry)
{
    struct block block = entry->block;
    for (size_t i = 0; i < stream->shared.count; i++)
        if (stream->shared.each[i].block_id == block.id)
            *APPEND(block.abbreviations.each, block.abbreviations.count) = stream->shared.each[i];
    return block;
}

void skip_block(struct bitstream *stream, const struct entry *entry)
{
    stream->at = entry->block.end;
}

/* A record names a block, and the abbreviations that follow are for that. */
void read_block_info(struct bitstream *stream, struct entry *entry)
{
    enum { SET_BLOCK_ID = 1 };
    struct block block = entry->block;
    uint64_t id = BLOCK_INFO;
    free_bitstream(stream);
    for (bool more = true; more;) {
        const uint64_t start = stream->at;
        if (take_kind(stream, &block) == NEW_ABBREVIATION) {
            take_abbreviation(stream, &stream->shared);
            if (!stream->failed)
                stream->shared.each[stream->shared.count - 1].block_id = id;
            continue;
        }
        stream->at = start;
        more = take_entry(stream, &block, entry) && require(stream, !entry->is_block);
        if (more && entry->code == SET_BLOCK_ID && entry->count)
            id = entry->operands[0];
    }
}

void free_bitstream(struct bitstream *stream)
{
    free(stream->shared.each);
    stream->shared = (struct abbreviations){0};
}
