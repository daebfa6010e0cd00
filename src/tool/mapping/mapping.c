#include "tool/mapping/mapping.h"

#include "format/format.h"
#include "tool/binary/cursor.h"
#include "tool/common/names.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_VERSION = 3, FIRST_WITH_FOLDER = 5, NEWEST_VERSION = 6, ALIGNMENT = 8 };

const char damaged_mapping[] = "has a damaged coverage mapping";

/* Goes to the next item of a section, if there is one. None starts with a whole word of zeros. */
static bool find_item(struct cursor *cursor, struct prf_span section)
{
    const size_t at = section.size - cursor->rest.size;
    take_bytes(cursor, prf_min(prf_round_up(at, ALIGNMENT) - at, cursor->rest.size));
    while (cursor->rest.size >= ALIGNMENT && !prf_load_u64(cursor->rest.data))
        take_bytes(cursor, ALIGNMENT);
    return cursor->rest.size != 0;
}

static const char *read_lists(struct mapping *mapping, struct cursor cursor)
{
    for (const struct prf_span section = cursor.rest; find_item(&cursor, section);) {
        take_bytes(&cursor, 4);
        const uint64_t size = take_integer(&cursor, 4);
        take_bytes(&cursor, 4);
        const uint64_t version = take_integer(&cursor, 4);
        if (!cursor.failed && version < OLDEST_VERSION)
            return "has the coverage mapping of a compiler older than LLVM 11";
        if (version > NEWEST_VERSION && version <= UINT8_MAX)
            return "has a coverage mapping that is newer than this libprofile";
        const struct prf_span stored = take_bytes(&cursor, size);
        if (!stored.size || version > NEWEST_VERSION)
            return damaged_mapping;
        *APPEND(mapping->lists, mapping->list_count) =
            (struct file_list){prf_name_hash(stored), (uint32_t)version, stored};
    }
    return NULL;
}

static const char *read_records(struct mapping *mapping, struct cursor cursor)
{
    for (const struct prf_span section = cursor.rest; find_item(&cursor, section);) {
        struct function_record record = {.name_hash = take_integer(&cursor, 8)};
        const uint64_t size = take_integer(&cursor, 4);
        record.code_hash = take_integer(&cursor, 8);
        record.list_hash = take_integer(&cursor, 8);
        record.body = take_bytes(&cursor, size);
        *APPEND(mapping->records, mapping->record_count) = record;
    }
    return cursor.failed ? damaged_mapping : NULL;
}

const char *read_mapping(const struct binary *binary, struct mapping *mapping)
{
    const char *fault = NULL;
    *mapping = (struct mapping){0};
    for (enum section_kind kind = FILE_LISTS; kind <= FUNCTION_RECORDS; kind++)
        for (size_t i = 0; !fault && i < binary->sections[kind].count; i++) {
            const struct cursor cursor = {binary->sections[kind].each[i], binary->big_endian,
                                          false};
            fault =
                kind == FILE_LISTS ? read_lists(mapping, cursor) : read_records(mapping, cursor);
        }
    /* Zeros pass for padding, but no section is all padding. */
    const bool zeroed = !mapping->list_count ||
                        (binary->sections[FUNCTION_RECORDS].count && !mapping->record_count);
    return !fault && zeroed ? damaged_mapping : fault;
}

void free_mapping(struct mapping *mapping)
{
    free(mapping->lists);
    free(mapping->records);
    *mapping = (struct mapping){0};
}

static bool has_drive(const char *path)
{
    return isalpha((unsigned char)path[0]) && path[1] == ':';
}

static void add_path(struct list *paths, const char *folder, struct prf_span stored)
{
    char *const name = text("%.*s", (int)stored.size, stored.size ? (char *)stored.data : "");
    const bool whole = !*folder || *name == '/' || *name == '\\' || has_drive(name);
    list_add(paths, "%s%s%s", whole ? "" : folder, whole ? "" : "/", name);
    char *const path = paths->items[paths->count - 1];
    if (has_drive(path) || *path == '\\')
        for (char *slash = path; (slash = strchr(slash, '\\'));)
            *slash = '/';
    free(name);
}

const char *read_paths(const struct file_list *list, struct list *paths)
{
    struct buffer plain = {0};
    struct cursor cursor = {.rest = list->stored};
    const uint64_t count = take_leb128(&cursor);
    const uint32_t plain_size = take_below(&cursor, UINT32_MAX);
    const struct prf_span packed = take_sized(&cursor);
    if (packed.size) {
        const bool sound = unpack(packed, plain_size, &plain);
        cursor.rest = buffer_span(&plain);
        refuse_unless(&cursor, sound);
    }
    for (uint64_t i = 0; i < count && !cursor.failed; i++) {
        const struct prf_span name = take_bytes(&cursor, take_below(&cursor, 8 * PATH_MAX));
        add_path(paths, i && list->version >= FIRST_WITH_FOLDER ? paths->items[0] : "", name);
    }
    free(plain.data);
    return cursor.failed ? damaged_mapping : NULL;
}
