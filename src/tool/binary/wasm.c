/* WebAssembly. The mapping is in custom sections or, before clang 22, in data segments, as the
 * function names always are. Only a later custom section says which segment is which. */
#include "tool/binary/formats.h"

#include <stdlib.h>

bool is_wasm(struct prf_span start)
{
    enum { MAGIC = 0x6D736100 };
    return integer_at(start, 0, 4) == MAGIC;
}

struct segments {
    struct prf_span *each;
    size_t count;
};

static void skip_expression(struct cursor *data)
{
    enum { END = 0x0B, GLOBAL_GET = 0x23, CONST_32 = 0x41, CONST_64 = 0x42 };
    for (uint64_t operation; (operation = take_integer(data, 1)) != END && !data->failed;)
        if (operation == GLOBAL_GET || operation == CONST_32 || operation == CONST_64)
            take_leb128(data);
}

static void read_data(struct segments *segments, struct cursor *data)
{
    enum { PASSIVE = 1, WITH_MEMORY = 2 };
    for (uint32_t left = take_count(data); left && !data->failed; left--) {
        const uint64_t mode = take_leb128(data);
        if (mode == WITH_MEMORY)
            take_leb128(data);
        if (mode != PASSIVE)
            skip_expression(data);
        const struct prf_span contents = take_sized(data);
        *APPEND(segments->each, segments->count) = contents;
    }
}

/* A program's section "name" gives each name a number. An object's "linking" has them in order. */
static void name_segments(struct binary *binary, const struct segments *segments,
                          struct cursor *section, bool linking)
{
    enum { SEGMENT_INFO = 5, SEGMENT_NAMES = 9 };
    if (linking)
        take_leb128(section);
    while (section->rest.size) {
        const uint64_t kind = take_integer(section, 1);
        struct cursor part = {.rest = take_sized(section)};
        const uint32_t count =
            kind == (linking ? SEGMENT_INFO : SEGMENT_NAMES) ? take_count(&part) : 0;
        for (uint32_t i = 0; i < count; i++) {
            const uint64_t number = linking ? i : take_leb128(&part);
            const struct prf_span name = take_sized(&part);
            if (number < segments->count)
                add_section(binary, name, segments->each[number]);
            for (int field = 0; linking && field < 2; field++)
                take_leb128(&part);
        }
    }
}

void read_wasm(struct binary *binary, struct prf_span bytes)
{
    enum { CUSTOM = 0, DATA = 11, MODULE_VERSION = 1 };
    struct segments segments = {0};
    struct cursor file = cursor_at(bytes, 8);
    *binary = (struct binary){.format = "WebAssembly", .linked = true};
    /* A component has other sections under the same numbers. */
    while (file.rest.size && integer_at(bytes, 4, 4) == MODULE_VERSION) {
        const uint64_t kind = take_integer(&file, 1);
        struct cursor section = {.rest = take_sized(&file)};
        const struct prf_span name = kind == CUSTOM ? take_sized(&section) : (struct prf_span){0};
        const bool linking = is_named(name, "linking");
        binary->linked &= !linking;
        if (kind == DATA)
            read_data(&segments, &section);
        else if (linking || is_named(name, "name"))
            name_segments(binary, &segments, &section, linking);
        else
            add_section(binary, name, section.rest);
        binary->damaged |= section.failed;
    }
    binary->damaged |= file.failed;
    free(segments.each);
}
