/* Unpacks the zlib streams (RFC 1950 and 1951) in which compilers store function names. */
#include "format/format.h"

enum {
    MAX_CODE_BITS = 15,
    END_OF_BLOCK = 256,
    LONGEST_MATCH = 285,
    LITERAL_SYMBOLS = 288,
    DISTANCE_SYMBOLS = 32,
    USED_DISTANCE_SYMBOLS = 30
};

struct inflater {
    struct prf_span packed, plain;
    size_t bits_read, written;
    bool failed; /* from then on, reads give zeros */
};

/* A canonical Huffman code: how many symbols have each length, and all of them in code order. */
struct code {
    uint16_t of_length[MAX_CODE_BITS + 1], symbols[LITERAL_SYMBOLS];
};

static uint32_t take_bits(struct inflater *in, uint32_t count)
{
    uint32_t value = 0;
    in->failed |= (in->bits_read + count + 7) / 8 > in->packed.size;
    for (uint32_t i = 0; !in->failed && i < count; i++, in->bits_read++)
        value |= (uint32_t)(in->packed.data[in->bits_read / 8] >> in->bits_read % 8 & 1) << i;
    return value;
}

static void make_code(struct code *code, const uint8_t *lengths, size_t count)
{
    size_t placed = 0;
    for (size_t length = 1; length <= MAX_CODE_BITS; length++) {
        code->of_length[length] = 0;
        for (size_t symbol = 0; symbol < count; symbol++)
            if (lengths[symbol] == length) {
                code->symbols[placed++] = (uint16_t)symbol;
                code->of_length[length]++;
            }
    }
}

static uint32_t take_symbol(struct inflater *in, const struct code *code)
{
    /* `rank` is the place of the bits read so far among the codes that are at least as long. */
    for (uint32_t length = 1, rank = 0, shorter = 0; length <= MAX_CODE_BITS; length++) {
        rank = 2 * rank + take_bits(in, 1);
        if (rank < code->of_length[length])
            return code->symbols[shorter + rank];
        rank -= code->of_length[length];
        shorter += code->of_length[length];
    }
    in->failed = true;
    return 0;
}

/* Reads a length or a distance. Each `group` of symbols has one extra bit more than the last. */
static uint32_t take_amount(struct inflater *in, uint32_t symbol, uint32_t group)
{
    if (symbol < group)
        return symbol;
    const uint32_t extra = symbol / group - 1;
    return ((group + symbol % group) << extra) + take_bits(in, extra);
}

PRF_INLINE void put_byte(struct inflater *in, uint32_t byte)
{
    in->failed |= in->written == in->plain.size;
    if (!in->failed)
        in->plain.data[in->written++] = (uint8_t)byte;
}

static void copy_match(struct inflater *in, uint32_t symbol, const struct code *distances)
{
    uint32_t length =
        symbol == LONGEST_MATCH ? 258 : 3 + take_amount(in, symbol - END_OF_BLOCK - 1, 4);
    const uint32_t distance_symbol = take_symbol(in, distances);
    const uint32_t distance = 1 + take_amount(in, distance_symbol, 2);
    in->failed |= symbol > LONGEST_MATCH || distance_symbol >= USED_DISTANCE_SYMBOLS ||
                  distance > in->written;
    while (!in->failed && length--)
        put_byte(in, in->plain.data[in->written - distance]);
}

static void inflate_symbols(struct inflater *in, const uint8_t *lengths, size_t literal_count,
                            size_t distance_count)
{
    struct code literals, distances;
    make_code(&literals, lengths, literal_count);
    make_code(&distances, lengths + literal_count, distance_count);
    for (uint32_t symbol; !in->failed && (symbol = take_symbol(in, &literals)) != END_OF_BLOCK;)
        if (symbol < END_OF_BLOCK)
            put_byte(in, symbol);
        else
            copy_match(in, symbol, &distances);
}

static void inflate_stored(struct inflater *in)
{
    in->bits_read = prf_round_up(in->bits_read, 8);
    uint32_t size = take_bits(in, 16);
    const uint32_t complement = take_bits(in, 16);
    in->failed |= (size ^ complement) != 0xFFFF;
    while (!in->failed && size--)
        put_byte(in, take_bits(in, 8));
}

static void inflate_fixed(struct inflater *in)
{
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
    prf_fill(lengths, 8, LITERAL_SYMBOLS);
    prf_fill(lengths + 144, 9, END_OF_BLOCK - 144);
    prf_fill(lengths + END_OF_BLOCK, 7, 280 - END_OF_BLOCK);
    prf_fill(lengths + LITERAL_SYMBOLS, 5, DISTANCE_SYMBOLS);
    inflate_symbols(in, lengths, LITERAL_SYMBOLS, DISTANCE_SYMBOLS);
}

static void inflate_dynamic(struct inflater *in)
{
    enum { REPEAT_LAST = 16, FEW_ZEROS, MANY_ZEROS };
    static const uint8_t order[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = {0};
    const size_t literals = 257 + take_bits(in, 5), distances = 1 + take_bits(in, 5);
    for (size_t i = 0, given = 4 + take_bits(in, 4); i < given; i++)
        lengths[order[i]] = (uint8_t)take_bits(in, 3);
    struct code code;
    make_code(&code, lengths, PRF_LENGTH(order));

    for (size_t at = 0; !in->failed && at < literals + distances;) {
        const uint32_t symbol = take_symbol(in, &code);
        const size_t times = symbol == MANY_ZEROS    ? 11 + take_bits(in, 7)
                             : symbol == FEW_ZEROS   ? 3 + take_bits(in, 3)
                             : symbol == REPEAT_LAST ? 3 + take_bits(in, 2)
                                                     : 1;
        if (times > literals + distances - at || (symbol == REPEAT_LAST && !at)) {
            in->failed = true;
            return;
        }
        const uint32_t length = symbol == REPEAT_LAST ? lengths[at - 1] : symbol;
        prf_fill(lengths + at, symbol > REPEAT_LAST ? 0 : (uint8_t)length, times);
        at += times;
    }
    inflate_symbols(in, lengths, literals, distances);
}

static uint32_t adler32(struct prf_span bytes)
{
    enum { MODULUS = 65521 };
    uint32_t low = 1, high = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        low = (low + bytes.data[i]) % MODULUS;
        high = (high + low) % MODULUS;
    }
    return high << 16 | low;
}

bool prf_inflate(struct prf_span packed, struct prf_span plain)
{
    enum { STORED, FIXED, DYNAMIC, DEFLATE = 8, HAS_DICTIONARY = 0x20 };
    struct inflater in = {.packed = packed, .plain = plain};
    const uint32_t method = take_bits(&in, 8), flags = take_bits(&in, 8);
    if (method % 16 != DEFLATE || (method << 8 | flags) % 31 || flags & HAS_DICTIONARY)
        return false;
    for (bool last = false; !last && !in.failed;) {
        last = take_bits(&in, 1);
        const uint32_t type = take_bits(&in, 2);
        if (type == STORED)
            inflate_stored(&in);
        else if (type == FIXED)
            inflate_fixed(&in);
        else if (type == DYNAMIC)
            inflate_dynamic(&in);
        else
            return false;
    }
    in.bits_read = prf_round_up(in.bits_read, 8);
    const uint32_t checksum = __builtin_bswap32(take_bits(&in, 32));
    return !in.failed && in.written == plain.size && checksum == adler32(plain);
}
