/* Mach-O. Its profiles have no build id, so its UUID is of no use to us. */
#include "tool/binary/formats.h"

#define MAGIC_32 0xFEEDFACEU
#define MAGIC_64 0xFEEDFACFU

bool is_macho(struct prf_span start)
{
    return integer_at(start, 0, 4) == MAGIC_32 || integer_at(start, 0, 4) == MAGIC_64;
}

static void read_segment(struct binary *binary, struct prf_span bytes, struct cursor *segment,
                         size_t word)
{
    enum { NAME_SIZE = 16, ZERO_FILL = 1 };
    take_bytes(segment, NAME_SIZE + 4 * word + 8);
    uint64_t count = take_integer(segment, 4);
    take_bytes(segment, 4);
    for (; count && !segment->failed; count--) {
        const struct prf_span name = take_bytes(segment, NAME_SIZE);
        take_bytes(segment, NAME_SIZE + word);
        const uint64_t size = take_integer(segment, word);
        const uint64_t offset = take_integer(segment, 4);
        take_bytes(segment, 12);
        const bool stored = (take_integer(segment, 4) & UINT8_MAX) != ZERO_FILL && offset;
        take_bytes(segment, word + 4);
        struct cursor place = cursor_at(bytes, offset);
        add_section(binary, name, take_bytes(&place, stored ? size : 0));
        binary->damaged |= place.failed;
    }
}

void read_macho(struct binary *binary, struct prf_span bytes)
{
    enum { OBJECT = 1, DEBUG_INFORMATION = 10, SEGMENT_32 = 1, SEGMENT_64 = 0x19 };
    const bool wide = integer_at(bytes, 0, 4) == MAGIC_64;
    const uint64_t type = integer_at(bytes, 12, 4);
    *binary = (struct binary){.format = "Mach-O",
                              .linked = type != OBJECT && type != DEBUG_INFORMATION,
                              .debug_only = type == DEBUG_INFORMATION};
    struct cursor commands = cursor_at(bytes, wide ? 32 : 28);
    for (uint64_t left = integer_at(bytes, 16, 4); left && !commands.failed; left--) {
        const uint64_t kind = take_integer(&commands, 4);
        struct cursor command = {.rest = take_bytes(&commands, take_integer(&commands, 4) - 8)};
        if (kind == (wide ? SEGMENT_64 : SEGMENT_32))
            read_segment(binary, bytes, &command, wide ? 8 : 4);
        binary->damaged |= command.failed;
    }
    binary->damaged |= commands.failed;
}
