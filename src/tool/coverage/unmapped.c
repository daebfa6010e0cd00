/* Objects with code and no mapping. Left out in silence, they would raise the totals. */
#include "tool/coverage/build.h"

#include "tool/common/elf_file.h"
#include "tool/common/files.h"
#include "tool/common/opt_out.h"

#include <stdlib.h>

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
void name_unmapped_objects(const struct build *build, const struct index *reported)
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
