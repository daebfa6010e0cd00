/* Objects with code and no mapping that we can read. Left out in silence, they would raise the
 * totals. */
#include "tool/coverage/build.h"

#include "tool/common/elf_file.h"
#include "tool/common/files.h"
#include "tool/common/opt_out.h"

#include <stdlib.h>
#include <string.h>

void note_object(struct build *build, const char *path, struct prf_span bytes, int64_t built,
                 bool instrumented)
{
    struct elf elf;
    if (elf_open(&elf, bytes) ||
        span_contains(elf_section(&elf, ".GCC.command.line").bytes, OPT_OUT_LIST))
        return;
    const char *const source = instrumented ? NULL : elf_source_of_functions(&elf);
    if (!source || *source)
        *APPEND(build->objects, build->object_count) =
            (struct object){text("%s", path), source ? text("%s", base_name(source)) : NULL, built};
}

/* The mapping of each function is a symbol that has the hash of its name. The symbols of bitcode
 * are plain text, with nothing between them. */
void note_bitcode(struct build *build, const char *path, struct prf_span bytes)
{
    static const char mark[] = "__covrec_";
    struct bitcode bitcode = {0};
    for (const uint8_t *at;
         bytes.size && (at = memmem(bytes.data, bytes.size, mark, sizeof mark - 1));) {
        char digits[2 * sizeof(uint64_t) + 1] = {0};
        bytes = prf_span_from(bytes, (size_t)(at - bytes.data) + sizeof mark - 1);
        prf_copy(digits, bytes.data, prf_min(bytes.size, sizeof digits - 1));
        digits[strspn(digits, "0123456789ABCDEF")] = 0;
        if (*digits)
            *APPEND(bitcode.name_hashes, bitcode.count) = strtoull(digits, NULL, 16);
    }
    if (bitcode.count) {
        bitcode.path = text("%s", path);
        *APPEND(build->bitcodes, build->bitcode_count) = bitcode;
    }
}

static void name_unlinked_bitcode(const struct build *build)
{
    struct list unlinked = {0};
    struct index named = {0}; /* an archive is named once */
    for (const struct bitcode *bitcode = build->bitcodes;
         bitcode < build->bitcodes + build->bitcode_count; bitcode++) {
        bool linked = true;
        for (size_t i = 0; linked && i < bitcode->count; i++)
            linked = index_find(&build->mapped_names, bitcode->name_hashes[i]) != NOWHERE;
        if (!linked && is_selected(build->selection, bitcode->path) &&
            index_add_new(&named, hash_string(bitcode->path), 0))
            list_add(&unlinked, "%s", bitcode->path);
    }
    say_each(&unlinked, " has code that nothing links, as bitcode, which is not read; left out. "
                        "Build without -flto, or with -ffat-lto-objects");
    index_free(&named);
}

static uint64_t folder_key(const char *path)
{
    return hash_bytes(0, (struct prf_span){(uint8_t *)path, (size_t)(base_name(path) - path)});
}

static bool is_c_family(const char *name)
{
    static const char *const endings[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".m", ".mm"};
    for (size_t i = 0; i < PRF_LENGTH(endings); i++)
        if (ends_with(name, endings[i]))
            return true;
    return false;
}

/* An editor or a plain "make" leaves a plain object among older ones that are instrumented. */
static void name_plain_objects(const struct build *build, const struct index *reported)
{
    struct index first_in_folder = {0};
    struct list plain = {0};
    int64_t *const oldest = allocate(build->object_count, sizeof *oldest);
    for (size_t i = 0; i < build->object_count; i++) {
        const struct object *const object = &build->objects[i];
        const uint64_t key = folder_key(object->path);
        if (!object->source_name && (index_add_new(&first_in_folder, key, i) ||
                                     object->built < oldest[index_find(&first_in_folder, key)]))
            oldest[index_find(&first_in_folder, key)] = object->built;
    }
    for (size_t i = 0; i < build->object_count; i++) {
        const struct object *const object = &build->objects[i];
        const size_t folder = index_find(&first_in_folder, folder_key(object->path));
        if (object->source_name && folder != NOWHERE && object->built > oldest[folder] &&
            is_c_family(object->source_name) &&
            index_find(reported, hash_string(object->source_name)) == NOWHERE &&
            is_selected(build->selection, object->source_name) &&
            is_selected(build->selection, object->path))
            list_add(&plain, "%s is missing from the report: %s", object->source_name,
                     object->path);
    }
    say_each(&plain, " was compiled without coverage, after objects beside it that have it");
    free(oldest);
    index_free(&first_in_folder);
}

void name_unmapped_objects(const struct build *build, const struct index *reported)
{
    name_plain_objects(build, reported);
    name_unlinked_bitcode(build);
}
