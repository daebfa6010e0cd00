/* MD5 (RFC 1321) of function names. */
#include "format/format.h"

enum { BLOCK = 64, LENGTH_AT = BLOCK - 8 };

/* 2^32 times the sine of 1, 2, 3 and so on. */
static const uint32_t sines[64] = {
    0xD76AA478, 0xE8C7B756, 0x242070DB, 0xC1BDCEEE, 0xF57C0FAF, 0x4787C62A, 0xA8304613, 0xFD469501,
    0x698098D8, 0x8B44F7AF, 0xFFFF5BB1, 0x895CD7BE, 0x6B901122, 0xFD987193, 0xA679438E, 0x49B40821,
    0xF61E2562, 0xC040B340, 0x265E5A51, 0xE9B6C7AA, 0xD62F105D, 0x02441453, 0xD8A1E681, 0xE7D3FBC8,
    0x21E1CDE6, 0xC33707D6, 0xF4D50D87, 0x455A14ED, 0xA9E3E905, 0xFCEFA3F8, 0x676F02D9, 0x8D2A4C8A,
    0xFFFA3942, 0x8771F681, 0x6D9D6122, 0xFDE5380C, 0xA4BEEA44, 0x4BDECFA9, 0xF6BB4B60, 0xBEBFBC70,
    0x289B7EC6, 0xEAA127FA, 0xD4EF3085, 0x04881D05, 0xD9D4D039, 0xE6DB99E5, 0x1FA27CF8, 0xC4AC5665,
    0xF4292244, 0x432AFF97, 0xAB9423A7, 0xFC93A039, 0x655B59C3, 0x8F0CCC92, 0xFFEFF47D, 0x85845DD1,
    0x6FA87E4F, 0xFE2CE6E0, 0xA3014314, 0x4E0811A1, 0xF7537E82, 0xBD3AF235, 0x2AD7D2BB, 0xEB86D391};

static void digest(uint32_t state[4], const uint8_t *block)
{
    static const uint8_t rotations[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t first_word[4] = {0, 1, 5, 0}, word_step[4] = {1, 5, 3, 7};
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    /* Unrolling the steps too would take 3 KiB. */
#pragma GCC unroll 4
    for (uint32_t round = 0; round < 4; round++)
        for (size_t step = 0; step < 16; step++) {
            const uint32_t rotation = rotations[round][step % 4];
            const uint32_t word =
                prf_load_u32(block + (first_word[round] + word_step[round] * step) % 16 * 4);
            const uint32_t mixed = round == 0   ? (b & c) | (~b & d)
                                   : round == 1 ? (d & b) | (~d & c)
                                   : round == 2 ? b ^ c ^ d
                                                : c ^ (b | ~d);
            const uint32_t sum =
                a + mixed + sines[16 * round + step] +
                (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap32(word) : word);
            a = d;
            d = c;
            c = b;
            b += sum << rotation | sum >> (32 - rotation);
        }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

uint64_t prf_name_hash(struct prf_span name)
{
    uint32_t state[4] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};
    const uint64_t bits = (uint64_t)name.size * 8;
    for (; name.size >= BLOCK; name = prf_span_from(name, BLOCK))
        digest(state, name.data);
    uint8_t last[BLOCK] = {0};
    prf_copy(last, name.data, name.size);
    last[name.size] = 0x80;
    if (name.size >= LENGTH_AT) {
        digest(state, last);
        prf_fill(last, 0, sizeof last);
    }
    for (size_t i = 0; i < sizeof bits; i++)
        last[LENGTH_AT + i] = (uint8_t)(bits >> 8 * i);
    digest(state, last);
    return (uint64_t)state[1] << 32 | state[0];
}
