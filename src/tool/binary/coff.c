/* Windows: images (PE), objects, and the objects of /bigobj. */
#include "tool/binary/formats.h"

enum { DOS_MAGIC = 0x5A4D, PE_MAGIC = 0x4550, SECTION_SIZE = 40 };

static bool is_known_machine(uint64_t machine)
{
    enum { I386 = 0x14C, ARM = 0x1C4, AMD64 = 0x8664, ARM64 = 0xAA64, ARM64EC = 0xA641 };
    return machine == I386 || machine == ARM || machine == AMD64 || machine == ARM64 ||
           machine == ARM64EC;
}

static bool is_big_object(struct prf_span start)
{
    return integer_at(start, 0, 6) == UINT64_C(0x0002FFFF0000) &&
           is_known_machine(integer_at(start, 6, 2));
}

/* An object has no magic. It starts with a machine, and has symbols and no optional header. */
bool is_coff(struct prf_span start)
{
    return integer_at(start, 0, 2) == DOS_MAGIC || is_big_object(start) ||
           (is_known_machine(integer_at(start, 0, 2)) && integer_at(start, 12, 4) &&
            !integer_at(start, 16, 2));
}

struct tables {
    struct prf_span optional_header, sections, strings;
};

static struct tables read_tables(struct cursor *header, struct prf_span bytes)
{
    enum { SYMBOL_SIZE = 18, BIG_SYMBOL_SIZE = 20 };
    const bool big = is_big_object(header->rest);
    struct tables tables = {0};
    take_bytes(header, big ? 44 : 2);
    const uint64_t count = take_integer(header, big ? 4 : 2);
    take_bytes(header, big ? 0 : 4);
    const uint64_t symbols_at = take_integer(header, 4);
    const uint64_t symbols_size = take_integer(header, 4) * (big ? BIG_SYMBOL_SIZE : SYMBOL_SIZE);
    if (!big)
        tables.optional_header = take_bytes(header, take_integer(header, 4) & UINT16_MAX);
    tables.sections = take_bytes(header, count * SECTION_SIZE);
    tables.strings = cursor_at(bytes, symbols_at + symbols_size).rest;
    return tables;
}

/* A longer name is "/" and its offset among the strings. */
static struct prf_span name_of(struct prf_span section, struct prf_span strings)
{
    enum { ROOM = 8 };
    if (integer_at(section, 0, 1) != '/')
        return (struct prf_span){section.data, prf_min(section.size, ROOM)};
    uint64_t offset = 0;
    for (size_t i = 1; i < ROOM && integer_at(section, i, 1); i++)
        offset = 10 * offset + (integer_at(section, i, 1) & 0xFU);
    return cursor_at(strings, offset).rest;
}

/* The GUID of the CodeView entry, if the debug directory lies in this section. */
static void find_build_id(struct binary *binary, struct prf_span bytes, struct prf_span optional,
                          uint64_t address, struct prf_span contents)
{
    enum { WIDE = 0x20B, ENTRY_SIZE = 28, CODEVIEW = 2, GUID_SIZE = 16 };
    const size_t directory_at = integer_at(optional, 0, 2) == WIDE ? 160 : 144;
    struct cursor place = cursor_at(contents, integer_at(optional, directory_at, 4) - address);
    struct cursor entries = {.rest = take_bytes(&place, integer_at(optional, directory_at + 4, 4))};
    while (entries.rest.size) {
        const struct prf_span entry = take_bytes(&entries, ENTRY_SIZE);
        struct cursor guid = cursor_at(bytes, integer_at(entry, 24, 4) + 4);
        if (integer_at(entry, 12, 4) == CODEVIEW)
            binary->build_id = take_bytes(&guid, GUID_SIZE);
    }
}

void read_coff(struct binary *binary, struct prf_span bytes)
{
    enum { HEADER_AT = 60 };
    const bool image = integer_at(bytes, 0, 2) == DOS_MAGIC;
    struct cursor header = cursor_at(bytes, image ? integer_at(bytes, HEADER_AT, 4) : 0);
    if (image && take_integer(&header, 4) != PE_MAGIC)
        return;
    const struct tables tables = read_tables(&header, bytes);
    *binary = (struct binary){.format = "Windows (PE)", .linked = image, .damaged = header.failed};
    for (struct cursor sections = {.rest = tables.sections}; sections.rest.size;) {
        const struct prf_span section = take_bytes(&sections, SECTION_SIZE);
        const uint64_t loaded = integer_at(section, 8, 4), stored = integer_at(section, 16, 4);
        const uint64_t offset = integer_at(section, 20, 4);
        struct cursor place = cursor_at(bytes, offset);
        const uint64_t size = image && loaded < stored ? loaded : stored;
        const struct prf_span contents = take_bytes(&place, offset ? size : 0);
        binary->damaged |= place.failed;
        add_section(binary, name_of(section, tables.strings), contents);
        find_build_id(binary, bytes, tables.optional_header, integer_at(section, 12, 4), contents);
    }
}
