#include "tool/threads/decode.h"

#include <string.h>

/* What follows each opcode, sixteen to a row:
 *   .  nothing          m  a ModRM operand     x  unknown here
 *   b  1 byte           B  ModRM and 1 byte    p  it is a prefix
 *   w  2 bytes          e  3 bytes             d  4 bytes
 *   z  2 or 4 bytes     Z  ModRM and the same  v  2, 4 or 8 bytes
 *   o  an address       g  ModRM, and for TEST its immediate */
static const char one_byte[] = "mmmmbzxxmmmmbzxx"
                               "mmmmbzxxmmmmbzxx"
                               "mmmmbzpxmmmmbzpx"
                               "mmmmbzpxmmmmbzpx"
                               "pppppppppppppppp"
                               "................"
                               "xxxmppppzZbB...."
                               "bbbbbbbbbbbbbbbb"
                               "BZxBmmmmmmmmmmmm"
                               "..........x....."
                               "oooo....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw.xxBZe.w..bx."
                               "mmmmxxx.mmmmmmmm"
                               "bbbbbbbbddxb...."
                               "p.pp..gg......mm";
static const char after_0f[] = "mmmmx.....x.xm.x"
                               "mmmmmmmmmmmmmmmm"
                               "xxxxxxxxmmmmmmmm"
                               "......x.xxxxxxxx"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.xxmmmmmm"
                               "dddddddddddddddd"
                               "mmmmmmmmmmmmmmmm"
                               "...mBmxx...mBmmm"
                               "mmmmmmmmmmBmmmmm"
                               "mmBmBBBm........"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm";
_Static_assert(sizeof one_byte == 257 && sizeof after_0f == 257, "a letter for each opcode");

enum { LONGEST = 15, WIDE = 0x08 };

struct opcode {
    unsigned map; /* 0 for one byte, 1 after 0F, 2 after 0F 38, 3 after 0F 3A */
    uint8_t value;
    char form;
};

static struct opcode take_opcode(const uint8_t **next)
{
    const uint8_t *const bytes = *next;
    const bool is_vector = *bytes == 0xC5 || *bytes == 0xC4 || *bytes == 0x62;
    unsigned map = 0, escape = 0;
    if (*bytes == 0x0F) {
        map = bytes[1] == 0x38 ? 2 : bytes[1] == 0x3A ? 3 : 1;
        escape = map == 1 ? 1 : 2;
    } else if (is_vector) {
        map = *bytes == 0xC5 ? 1 : bytes[1] & (*bytes == 0xC4 ? 0x1FU : 0x07U);
        escape = *bytes == 0xC5 ? 2 : *bytes == 0xC4 ? 3 : 4;
    }
    struct opcode opcode = {map, bytes[escape], 'x'};
    *next += escape + 1;
    if (!escape && !(opcode.value == 0x8F && bytes[1] & 0x38)) /* that is AMD's XOP */
        opcode.form = one_byte[opcode.value];
    else if (map == 1 && !(is_vector && (opcode.value & 0xFE) == 0x78))
        opcode.form = after_0f[opcode.value];
    else if (map == 3)
        opcode.form = 'B';
    else if (map && map != 4 && map <= 6)
        opcode.form = 'm';
    return opcode;
}

static const uint8_t *take_operand(const uint8_t *next, struct instruction *instruction)
{
    const unsigned mode = *next >> 6, base = *next & 7;
    next++;
    if (mode == 3)
        return next;
    instruction->is_relative = mode == 0 && base == 5;
    const bool has_no_base = base == 4 && (*next++ & 7) == 5 && mode == 0;
    instruction->displacement = (int32_t)prf_load_u32(next);
    return next + (mode == 1 ? 1 : mode == 2 || has_no_base || instruction->is_relative ? 4 : 0);
}

struct instruction decode_instruction(struct prf_span code)
{
    uint8_t bytes[3 * LONGEST] = {0};
    prf_copy(bytes, code.data, prf_min(code.size, LONGEST));
    const uint8_t *next = bytes;
    while (one_byte[*next] == 'p')
        next++;
    const size_t prefixes = (size_t)(next - bytes);
    const bool wide = prefixes && (next[-1] & 0xF0) == 0x40 && next[-1] & WIDE;
    const size_t word = !wide && memchr(bytes, 0x66, prefixes) ? 2 : 4;
    const struct opcode opcode = take_opcode(&next);
    const uint8_t operand = *next;
    const bool sets_gs_base = opcode.map == 1 && opcode.value == 0xAE && (operand & 0xF8) == 0xD8;
    struct instruction instruction = {.locked = memchr(bytes, 0xF0, prefixes) != NULL,
                                      .uses_gs = sets_gs_base || memchr(bytes, 0x65, prefixes),
                                      .is_lea = !opcode.map && opcode.value == 0x8D};
    if (strchr("mBZg", opcode.form))
        next = take_operand(next, &instruction);
    switch (opcode.form) {
    case 'b':
    case 'B':
        next += 1;
        break;
    case 'w':
        next += 2;
        break;
    case 'e':
        next += 3;
        break;
    case 'd':
        next += 4;
        break;
    case 'z':
    case 'Z':
        next += word;
        break;
    case 'v':
        next += wide ? 8 : word;
        break;
    case 'o':
        next += memchr(bytes, 0x67, prefixes) ? 4 : 8;
        break;
    case 'g':
        next += operand & 0x30 ? 0 : opcode.value & 1 ? word : 1;
        break;
    default:
        break;
    }
    const size_t size = (size_t)(next - bytes);
    instruction.size = opcode.form == 'x' || size > prf_min(code.size, LONGEST) ? 0 : size;
    return instruction;
}
