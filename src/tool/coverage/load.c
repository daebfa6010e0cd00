#include "tool/coverage/build.h"

#include "tool/binary/excerpt.h"
#include "tool/common/files.h"
#include "tool/common/names.h"

#include <stdlib.h>

static const char damaged_names[] = "is damaged, in its function names";

struct loading {
    struct build *build;
    const struct binary *binary;
    struct program program;
    struct names names; /* unpacked when the first new function needs one */
    struct index known_members;
};

static const char *add_list(struct build *build, const struct file_list *list)
{
    if (index_find(&build->list_hashed, list->hash) != NOWHERE)
        return NULL;
    struct list paths = {0};
    const char *const fault = read_paths(list, &paths);
    if (!fault) {
        const struct list_sources sources = {allocate(paths.count, sizeof(uint32_t)), paths.count};
        for (size_t i = 0; i < paths.count; i++)
            sources.each[i] = add_source(build, paths.items[i]);
        index_add(&build->list_hashed, list->hash, build->list_count);
        *APPEND(build->lists, build->list_count) = sources;
    }
    list_free(&paths);
    return fault;
}

static const char *find_name(struct loading *loading, uint64_t hash)
{
    const struct binary *const binary = loading->binary;
    if (!loading->names.text.size)
        for (size_t i = 0; i < binary->sections[FUNCTION_NAMES].count; i++)
            if (!names_add(&loading->names, binary->sections[FUNCTION_NAMES].each[i]))
                return NULL;
    return names_find(&loading->names, hash);
}

static void measure(struct function *function)
{
    const struct body *const body = &function->body;
    function->start = body->regions[0].start;
    function->unused = true;
    for (uint32_t i = 0; i < body->region_count; i++) {
        const struct region *const region = &body->regions[i];
        function->unused &= region->count == TERM_ZERO;
        if (i < body->views[0].count && region->end > function->end)
            function->end = region->end;
    }
}

/* rustdoc puts a doctest's own code in a temporary file, or near its comment. A library maps each
 * of its functions, even a generic one that it never instantiates, so their places tell. */
static bool is_doctests_own(const struct loading *loading, const struct function *function)
{
    return loading->program.is_excerpt &&
           index_find(&loading->build->function_with_extent, extent_key(function)) == NOWHERE;
}

/* `*place` is NOWHERE for a function that has no text of its own, or is a doctest's. */
static const char *find_function(struct loading *loading, const struct function_record *record,
                                 size_t *place)
{
    struct build *const build = loading->build;
    const size_t list = index_find(&build->list_hashed, record->list_hash);
    if (list == NOWHERE)
        return damaged_mapping;
    const struct file_numbers files = {build->lists[list].each, build->lists[list].count};
    const uint64_t digest = body_digest(record->body, files);
    if ((*place = index_find(&build->function_digested, digest)) != NOWHERE)
        return NULL;

    struct function function = {.first_program = NOWHERE};
    const char *fault = read_body(record->body, files, &function.body);
    const char *const name = find_name(loading, record->name_hash);
    if (!fault && !name)
        fault = damaged_names;
    const bool has_text = !fault && function.body.view_count && function.body.views[0].count;
    if (has_text)
        measure(&function);
    if (!has_text || is_doctests_own(loading, &function)) {
        free_body(&function.body);
        return fault;
    }
    function.name = text("%s", name);
    *place = build->function_count;
    index_add(&build->function_digested, digest, *place);
    index_add(&build->function_with_extent, extent_key(&function), *place);
    *APPEND(build->functions, build->function_count) = function;
    return NULL;
}

static const char *add_member(struct loading *loading, const struct function_record *record)
{
    struct program *const program = &loading->program;
    struct member member = {record->name_hash, record->code_hash, NOWHERE};
    const char *const fault = find_function(loading, record, &member.function);
    if (member.function == NOWHERE)
        return fault;
    const bool unused = loading->build->functions[member.function].unused;
    if (!unused)
        index_add(&loading->build->defined_in, hash_word(record->name_hash, record->list_hash),
                  member.function);
    const uint64_t key = hash_word(hash_word(member.name_hash, member.code_hash), unused);
    if (index_add_new(&loading->known_members, key, 0))
        *APPEND(program->members, program->member_count) = member;
    return NULL;
}

static const char *add_mapping(struct loading *loading)
{
    struct program *const program = &loading->program;
    struct mapping mapping;
    const char *fault = read_mapping(loading->binary, &mapping);
    if (!fault && mapping.record_count && !program->names_digest)
        fault = loading->binary->sections[FUNCTION_NAMES].count
                    ? damaged_names
                    : "has a coverage mapping but no function names; was it stripped?";
    for (size_t i = 0; !fault && i < mapping.list_count; i++) {
        fault = add_list(loading->build, &mapping.lists[i]);
        *APPEND(program->list_hashes, program->list_count) = mapping.lists[i].hash;
    }
    for (size_t i = 0; !fault && i < mapping.record_count; i++)
        fault = add_member(loading, &mapping.records[i]);
    free_mapping(&mapping);
    return fault;
}

static bool is_a_copy(struct build *build, const struct program *program)
{
    uint64_t digest =
        hash_word(hash_word(program->id_digest, program->names_digest), program->linked);
    for (size_t i = 0; i < program->member_count; i++)
        digest = hash_word(hash_word(digest, program->members[i].code_hash),
                           program->members[i].function);
    if (index_add_new(&build->program_digested, digest, build->program_count))
        return false;
    struct program *const first = &build->programs[index_find(&build->program_digested, digest)];
    if (program->built > first->built)
        first->built = program->built;
    return true;
}

static void free_program(struct program *program)
{
    free(program->path);
    free(program->members);
    free(program->list_hashes);
}

static const char *add_program(struct build *build, const struct binary *binary, const char *path,
                               int64_t built, bool is_excerpt)
{
    const bool has_names = binary->sections[FUNCTION_NAMES].count != 0;
    struct loading loading = {
        .build = build,
        .binary = binary,
        .program = {.path = text("%s", path),
                    .built = built,
                    .linked = binary->linked,
                    .has_counters = binary->has_counters,
                    .mapped = has_mapping(binary),
                    .is_rust_macro = binary->is_rust_macro,
                    .is_excerpt = is_excerpt,
                    .id_digest = binary->build_id.size ? hash_bytes(0, binary->build_id) : 0,
                    .names_digest =
                        has_names ? names_digest(binary->sections[FUNCTION_NAMES].each[0]) : 0,
                    .compilers_digest = hash_bytes(has_mapping(binary), binary->compilers)}};
    const char *const fault = has_mapping(binary) ? add_mapping(&loading) : NULL;
    if (fault || is_a_copy(build, &loading.program))
        free_program(&loading.program);
    else
        *APPEND(build->programs, build->program_count) = loading.program;
    names_free(&loading.names);
    index_free(&loading.known_members);
    return fault;
}

static const char *load_binary(struct build *build, const char *path, struct prf_span bytes,
                               int64_t built, bool *instrumented)
{
    struct binary binary = read_binary(bytes);
    const bool counts = has_mapping(&binary) || (binary.linked && binary.has_counters);
    const char *fault = NULL;
    *instrumented |= counts && !binary.debug_only;
    if (binary.debug_only)
        fault = NULL;
    else if (binary.damaged && binary.bitcode)
        fault = "has bitcode that is damaged, or of a form that is newer than this libprofile";
    else if (binary.damaged && binary.elf)
        fault = "is an ELF file that is cut short or damaged";
    else if (binary.damaged && (binary.linked || counts)) /* any file may look like a COFF object */
        fault = "is a binary that is cut short or damaged";
    else if (counts)
        fault = add_program(build, &binary, path, built, false);
    free_binary(&binary);
    return fault;
}

const char *load_code(struct build *build, const char *path, struct prf_span bytes, int64_t built,
                      bool *instrumented)
{
    *instrumented = false;
    if (!is_archive(bytes)) {
        const char *const fault = load_binary(build, path, bytes, built, instrumented);
        if (!fault && ends_with(path, ".o"))
            note_object(build, path, bytes, built, *instrumented);
        return fault;
    }
    struct prf_span *members = NULL;
    size_t count = 0;
    const char *fault =
        list_members(bytes, &members, &count) ? NULL : "is an archive that is cut short or damaged";
    for (size_t i = 0; i < count; i++) {
        const char *const own = load_binary(build, path, members[i], built, instrumented);
        fault = fault ? fault : own;
    }
    free(members);
    return fault;
}

const char *load_excerpt(struct build *build, const char *path, struct prf_span bytes)
{
    struct excerpt excerpt = read_excerpt(bytes);
    const char *const fault = excerpt.binary.damaged
                                  ? "is cut short or damaged"
                                  : add_program(build, &excerpt.binary, path, excerpt.built, true);
    free_binary(&excerpt.binary);
    return fault;
}

void free_build(struct build *build)
{
    for (size_t i = 0; i < build->source_count; i++)
        free(build->sources[i].path);
    for (size_t i = 0; i < build->function_count; i++) {
        free(build->functions[i].name);
        free(build->functions[i].counts);
        free(build->functions[i].bitmap.data);
        free_body(&build->functions[i].body);
    }
    for (size_t i = 0; i < build->program_count; i++)
        free_program(&build->programs[i]);
    for (size_t i = 0; i < build->object_count; i++) {
        free(build->objects[i].path);
        free(build->objects[i].source_name);
    }
    for (size_t i = 0; i < build->list_count; i++)
        free(build->lists[i].each);
    free(build->sources);
    free(build->functions);
    free(build->programs);
    free(build->objects);
    free(build->lists);
    index_free(&build->source_at);
    index_free(&build->list_hashed);
    index_free(&build->function_digested);
    index_free(&build->program_digested);
    index_free(&build->function_with_extent);
    index_free(&build->defined_in);
    *build = (struct build){0};
}
