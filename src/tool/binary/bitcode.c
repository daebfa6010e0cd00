/* LLVM's own form of an object, for link-time optimisation. It has no sections yet, but variables
 * that name theirs. This lays those out as the compiler would for a little-endian machine. */
#include "tool/binary/formats.h"

#include "tool/binary/bitstream.h"

#include <stdlib.h>

#define MAGIC 0xDEC04342U
#define WRAPPER_MAGIC 0x0B17C0DEU /* Apple's */

enum { MODULE_BLOCK = 8, CONSTANTS_BLOCK = 11 };
enum { HEAD_FIELDS = 4 }; /* the integers before the bytes of a list or a record */

bool is_bitcode(struct prf_span start)
{
    return integer_at(start, 0, 4) == MAGIC || integer_at(start, 0, 4) == WRAPPER_MAGIC;
}

enum value_kind { OTHER, INTEGER, BYTES, STRUCTURE };

/* Records refer to variables, functions and constants by their places in one series. */
struct value {
    enum value_kind kind;
    uint64_t number; /* an integer, or where its bytes or its members start */
    size_t count;
};

struct module {
    enum section_kind *sections;
    struct variable {
        enum section_kind section;
        uint64_t initializer;
    } *variables; /* those that we need */
    struct value *values;
    uint64_t *members;
    size_t section_count, variable_count, value_count, member_count;
    struct buffer bytes;
};

/* Mach-O's are "SEGMENT,SECTION" and perhaps more. */
static enum section_kind section_named(const struct entry *entry)
{
    uint8_t name[64];
    size_t size = 0, commas = 0;
    for (size_t i = 0; i < entry->count && size < sizeof name; i++)
        if (entry->operands[i] != ',')
            name[size++] = (uint8_t)entry->operands[i];
        else if (!commas++)
            size = 0;
        else
            break;
    return kind_of_section((struct prf_span){name, size});
}

static void note_variable(struct module *module, const struct entry *entry)
{
    enum { INITIALIZER = 4, SECTION = 7 }; /* both count from 1, and are zero for none */
    const uint64_t section = entry->count > SECTION ? entry->operands[SECTION] - 1 : UINT64_MAX;
    if (section < module->section_count && module->sections[section] != SECTION_KINDS &&
        entry->operands[INITIALIZER])
        *APPEND(module->variables, module->variable_count) =
            (struct variable){module->sections[section], entry->operands[INITIALIZER] - 1};
}

static void read_module_record(struct module *module, const struct entry *entry)
{
    enum { SECTION_NAME = 5, VARIABLE = 7, FUNCTION = 8, ALIAS = 14, INDIRECT_FUNCTION = 18 };
    const uint64_t code = entry->code;
    if (code == SECTION_NAME)
        *APPEND(module->sections, module->section_count) = section_named(entry);
    if (code == VARIABLE)
        note_variable(module, entry);
    if (code == VARIABLE || code == FUNCTION || code == ALIAS || code == INDIRECT_FUNCTION)
        *APPEND(module->values, module->value_count) = (struct value){.kind = OTHER};
}

/* The sign is in the lowest bit. Minus zero stands for the least number. */
static uint64_t signed_number(uint64_t stored)
{
    return stored == 1 ? UINT64_C(1) << 63 : stored & 1 ? -(stored >> 1) : stored >> 1;
}

static struct value read_constant(struct module *module, const struct entry *entry)
{
    enum { ZERO = 2, NUMBER = 4, AGGREGATE = 7, STRING = 8, STRING_WITH_ZERO = 9 };
    if (entry->code == ZERO || (entry->code == NUMBER && entry->count))
        return (struct value){INTEGER, entry->count ? signed_number(entry->operands[0]) : 0, 0};
    if (entry->code == AGGREGATE) {
        for (size_t i = 0; i < entry->count; i++)
            *APPEND(module->members, module->member_count) = entry->operands[i];
        return (struct value){STRUCTURE, module->member_count - entry->count, entry->count};
    }
    if (entry->code != STRING && entry->code != STRING_WITH_ZERO)
        return (struct value){.kind = OTHER};
    const size_t size = entry->count + (entry->code == STRING_WITH_ZERO);
    for (size_t i = 0; i < size; i++)
        *buffer_extend(&module->bytes, 1) = i < entry->count ? (uint8_t)entry->operands[i] : 0;
    return (struct value){BYTES, module->bytes.size - size, size};
}

static void read_constants(struct module *module, struct bitstream *stream, struct entry *entry)
{
    enum { SET_TYPE = 1 };
    for (struct block block = enter_block(stream, entry); take_entry(stream, &block, entry);)
        if (entry->is_block)
            skip_block(stream, entry);
        else if (entry->code != SET_TYPE)
            *APPEND(module->values, module->value_count) = read_constant(module, entry);
}

static struct value value_at(const struct module *module, uint64_t place)
{
    return place < module->value_count ? module->values[place] : (struct value){.kind = OTHER};
}

static struct value member_of(const struct module *module, struct value structure, size_t index)
{
    const uint64_t at = structure.number + index;
    const bool exists =
        structure.kind == STRUCTURE && index < structure.count && at < module->member_count;
    return value_at(module, exists ? module->members[at] : UINT64_MAX);
}

/* These return false if the value is not as they expect. */

static bool add_integers(struct buffer *section, const struct module *module, struct value head,
                         const uint8_t sizes[HEAD_FIELDS])
{
    bool sound = true;
    for (size_t i = 0; i < HEAD_FIELDS; i++) {
        const struct value field = member_of(module, head, i);
        sound &= field.kind == INTEGER;
        for (size_t byte = 0; byte < sizes[i]; byte++)
            *buffer_extend(section, 1) = (uint8_t)(field.number >> 8 * byte);
    }
    return sound;
}

static bool add_bytes(struct buffer *section, const struct module *module, struct value value)
{
    if (value.kind != BYTES || !value.count)
        return false;
    struct cursor bytes = cursor_at(buffer_span(&module->bytes), value.number);
    buffer_add(section, take_bytes(&bytes, value.count));
    return true;
}

/* The types never vary, so they are not read. A list of files is {{i32, i32, i32, i32}, bytes}, a
 * function's record is {i64, i32, i64, i64, bytes}, and names are bytes alone. */
static bool add_variable(struct buffer *section, const struct module *module,
                         struct variable variable)
{
    static const uint8_t list_head[] = {4, 4, 4, 4}, record_head[] = {8, 4, 8, 8};
    const struct value value = value_at(module, variable.initializer);
    if (variable.section == FILE_LISTS)
        return add_integers(section, module, member_of(module, value, 0), list_head) &&
               add_bytes(section, module, member_of(module, value, 1));
    if (variable.section == FUNCTION_RECORDS)
        return add_integers(section, module, value, record_head) &&
               add_bytes(section, module, member_of(module, value, HEAD_FIELDS));
    return add_bytes(section, module, value);
}

static void lay_out_variables(struct binary *binary, const struct module *module, size_t file_size)
{
    /* Variables may share a constant, so a small file could otherwise fill the memory. */
    enum { ALIGNMENT = 8, MOST_GROWTH = 256 };
    for (size_t i = 0; !binary->damaged && i < module->variable_count; i++) {
        const struct variable variable = module->variables[i];
        struct buffer *const section = &binary->laid_out[variable.section];
        while (section->size % ALIGNMENT)
            *buffer_extend(section, 1) = 0;
        binary->damaged =
            !add_variable(section, module, variable) || section->size / MOST_GROWTH > file_size;
    }
}

static void read_module(struct binary *binary, struct bitstream *stream, struct entry *entry)
{
    struct module module = {0};
    for (struct block block = enter_block(stream, entry); take_entry(stream, &block, entry);)
        if (!entry->is_block)
            read_module_record(&module, entry);
        else if (entry->block.id == BLOCK_INFO)
            read_block_info(stream, entry);
        else if (entry->block.id == CONSTANTS_BLOCK && module.variable_count)
            read_constants(&module, stream, entry);
        else
            skip_block(stream, entry);
    lay_out_variables(binary, &module, stream->bytes.size);
    free(module.sections);
    free(module.variables);
    free(module.values);
    free(module.members);
    free(module.bytes.data);
}

static struct prf_span unwrap(struct prf_span bytes)
{
    enum { OFFSET_AT = 8, SIZE_AT = 12 };
    if (integer_at(bytes, 0, 4) != WRAPPER_MAGIC)
        return bytes;
    struct cursor inner = cursor_at(bytes, integer_at(bytes, OFFSET_AT, 4));
    return take_bytes(&inner, integer_at(bytes, SIZE_AT, 4));
}

void read_bitcode(struct binary *binary, struct prf_span bytes)
{
    const struct prf_span inner = unwrap(bytes);
    struct bitstream stream = {inner, .at = 32, .failed = integer_at(inner, 0, 4) != MAGIC};
    struct entry entry = {0};
    *binary = (struct binary){.format = "bitcode", .bitcode = true};
    for (struct block file = {0}; !stream.failed && take_entry(&stream, &file, &entry);)
        if (entry.block.id == MODULE_BLOCK) /* ThinLTO may split an object in two */
            read_module(binary, &stream, &entry);
        else
            skip_block(&stream, &entry);
    binary->damaged |= stream.failed;
    /* Names come with the counters. Bitcode from before those, as of -save-temps, is no object. */
    for (enum section_kind kind = 0; kind < SECTION_KINDS; kind++)
        if (binary->laid_out[FUNCTION_NAMES].size && binary->laid_out[kind].size)
            *APPEND(binary->sections[kind].each, binary->sections[kind].count) =
                buffer_span(&binary->laid_out[kind]);
    free(entry.operands);
    free_bitstream(&stream);
}
