/* Files that hold other binaries. */
#include "tool/binary/formats.h"

#include <string.h>

static const char archive_magic[] = "!<arch>\n";

bool is_universal(struct prf_span start)
{
    enum { MOST_MACHINES = 30 }; /* a Java class has the same magic, and a greater number next */
    struct cursor header = {.rest = start, .big_endian = true};
    const uint64_t magic = take_integer(&header, 4);
    return magic == 0xCAFEBABEU && take_integer(&header, 4) <= MOST_MACHINES;
}

bool is_archive(struct prf_span start)
{
    const size_t size = strlen(archive_magic);
    return is_universal(start) ||
           (start.size >= size && memcmp(start.data, archive_magic, size) == 0);
}

static uint64_t decimal_at(struct prf_span header, size_t at, size_t end)
{
    uint64_t value = 0;
    for (; at < end && header.data[at] >= '0' && header.data[at] <= '9'; at++)
        value = 10 * value + (uint64_t)(header.data[at] - '0');
    return value;
}

static struct prf_span take_member(struct cursor *archive)
{
    enum { NAME_END = 16, SIZE_AT = 48, SIZE_END = 58, HEADER_SIZE = 60 };
    const struct prf_span header = take_bytes(archive, HEADER_SIZE);
    refuse_unless(archive, header.size && header.data[SIZE_END] == '`');
    if (!header.size)
        return header;
    const uint64_t size = decimal_at(header, SIZE_AT, SIZE_END);
    const struct prf_span member = take_bytes(archive, size);
    take_bytes(archive, archive->rest.size ? size % 2 : 0);
    /* Tables of symbols and of long names. */
    if (header.data[0] == '/' && (header.data[1] < '0' || header.data[1] > '9'))
        return (struct prf_span){0};
    /* BSD puts a long name before the contents. */
    const bool long_name = memcmp(header.data, "#1/", 3) == 0;
    return cursor_at(member, long_name ? decimal_at(header, 3, NAME_END) : 0).rest;
}

static struct prf_span take_slice(struct cursor *table, struct prf_span bytes)
{
    take_bytes(table, 8);
    struct cursor place = cursor_at(bytes, take_integer(table, 4));
    const struct prf_span slice = take_bytes(&place, take_integer(table, 4));
    take_bytes(table, 4);
    refuse_unless(table, !place.failed);
    return slice;
}

bool list_members(struct prf_span bytes, struct prf_span **members, size_t *count)
{
    const bool universal = is_universal(bytes);
    struct cursor rest = cursor_at(bytes, universal ? 4 : strlen(archive_magic));
    rest.big_endian = true;
    for (uint64_t slices = universal ? take_integer(&rest, 4) : 0; slices; slices--)
        *APPEND(*members, *count) = take_slice(&rest, bytes);
    while (!universal && rest.rest.size)
        *APPEND(*members, *count) = take_member(&rest);
    return !rest.failed;
}
