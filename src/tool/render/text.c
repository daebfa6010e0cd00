/* A name is any bytes, but XML, JSON and Markdown must be UTF-8. */
#include "tool/render/render.h"

/* Of the character of several bytes that starts here. Zero unless all three formats allow it. */
static size_t character_size(const uint8_t *at)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const size_t size = *at >= 0xF8 ? 0 : *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : *at >= 0xC0 ? 2 : 0;
    uint32_t code = *at & 0x7Fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3Fu);
    }
    const bool is_surrogate = code >= 0xD800 && code < 0xE000;
    return code < least[size] || code > 0x10FFFF || is_surrogate || (code | 1) == 0xFFFF ? 0 : size;
}

void put_utf8(FILE *out, const char *string,
              void put_ascii(FILE *out, const char *string, size_t at))
{
    for (size_t at = 0, size; string[at]; at += size ? size : 1) {
        const uint8_t *const bytes = (const uint8_t *)string + at;
        size = character_size(bytes);
        if (*bytes < 0x80)
            put_ascii(out, string, at);
        else if (size)
            fwrite(bytes, 1, size, out);
        else
            fputs(REPLACEMENT_CHARACTER, out);
    }
}
