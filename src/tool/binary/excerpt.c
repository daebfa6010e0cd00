#include "tool/binary/excerpt.h"

#include "tool/binary/cursor.h"
#include "tool/common/files.h"
#include "tool/common/index.h"

#include <inttypes.h>
#include <stdlib.h>

static const char magic[] = "libprofile mapping 1\n";

enum { MAGIC_SIZE = sizeof magic - 1, NUMBER_SIZE = 8 };

static void put_number(FILE *file, uint64_t number)
{
    for (size_t i = 0; i < NUMBER_SIZE; i++)
        fputc((uint8_t)(number >> 8 * i), file);
}

static void put_part(FILE *file, struct prf_span part)
{
    put_number(file, part.size);
    if (part.size)
        fwrite(part.data, 1, part.size, file);
}

void write_excerpt(FILE *file, const struct excerpt *excerpt)
{
    const struct binary *const binary = &excerpt->binary;
    fputs(magic, file);
    put_number(file, (uint64_t)excerpt->built);
    put_number(file, binary->big_endian);
    put_part(file, binary->build_id);
    for (enum section_kind kind = 0; kind < SECTION_KINDS; kind++)
        put_part(file, binary->sections[kind].count ? binary->sections[kind].each[0]
                                                    : (struct prf_span){0});
}

static bool fill_file(FILE *file, const void *excerpt)
{
    write_excerpt(file, excerpt);
    return !ferror(file);
}

void save_excerpt(const struct excerpt *excerpt, const char *profiles)
{
    char *const folder = text("%s/" EXCERPT_FOLDER, profiles);
    char *const path =
        text("%s/%016" PRIx64 EXCERPT_ENDING, folder, hash_bytes(0, excerpt->binary.build_id));
    make_folder(folder);
    write_whole_file(path, fill_file, excerpt);
    free(path);
    free(folder);
}

static struct prf_span take_part(struct cursor *file)
{
    return take_bytes(file, take_integer(file, NUMBER_SIZE));
}

struct excerpt read_excerpt(struct prf_span bytes)
{
    struct cursor file = {.rest = bytes};
    struct excerpt excerpt = {.binary = {.format = "excerpt", .linked = true}};
    struct binary *const binary = &excerpt.binary;
    refuse_unless(&file, prf_span_equal(take_bytes(&file, MAGIC_SIZE),
                                        (struct prf_span){(uint8_t *)magic, MAGIC_SIZE}));
    excerpt.built = (int64_t)take_integer(&file, NUMBER_SIZE);
    binary->big_endian = take_integer(&file, NUMBER_SIZE) != 0;
    binary->build_id = take_part(&file);
    for (enum section_kind kind = 0; kind < SECTION_KINDS; kind++) {
        const struct prf_span section = take_part(&file);
        if (section.size)
            *APPEND(binary->sections[kind].each, binary->sections[kind].count) = section;
    }
    binary->damaged = file.failed || file.rest.size || !has_mapping(binary);
    return excerpt;
}
