/* Build folders keep what is out of date. This tells that from the rest. */
#include "tool/coverage/build.h"

#include "format/format.h"
#include "tool/common/elf_file.h"
#include "tool/common/files.h"

#include <stdlib.h>
#include <string.h>

/* For each function, when the newest program that has it was built. */
static int64_t *times_of_functions(const struct build *build)
{
    int64_t *const times = allocate(build->function_count, sizeof *times);
    for (const struct program *program = build->programs;
         program < build->programs + build->program_count; program++)
        for (size_t i = 0; !program->replaced && i < program->member_count; i++)
            if (program->built > times[program->members[i].function])
                times[program->members[i].function] = program->built;
    return times;
}

/* A new build of a doctest does not take the old one's place, as that of a binary does. */
static bool is_outdated_excerpt(const struct build *build, const struct program *program,
                                const bool *rebuilt)
{
    for (size_t i = 0; program->is_excerpt && i < program->list_count; i++) {
        const struct list_sources *const list =
            &build->lists[index_find(&build->list_hashed, program->list_hashes[i])];
        for (size_t n = 0; n < list->count; n++)
            if (rebuilt[list->each[n]] && program->built < build->sources[list->each[n]].changed)
                return true;
    }
    return false;
}

/* What has been built since its source last changed. */
struct current {
    int64_t *times;
    bool *rebuilt; /* for each source */
    struct index extents, names;
};

static bool is_current(const struct build *build, const struct current *current, size_t function)
{
    const int64_t time = current->times[function];
    return time && time >= build->sources[source_of(&build->functions[function])].changed;
}

static uint64_t name_key(const struct build *build, const struct member *member)
{
    const struct function *const function = &build->functions[member->function];
    return hash_word(hash_word(member->name_hash, source_of(function)), function->unused);
}

static struct current find_current(const struct build *build)
{
    struct current current = {.times = times_of_functions(build),
                              .rebuilt = allocate(build->source_count, sizeof(bool))};
    for (const struct program *program = build->programs;
         program < build->programs + build->program_count; program++)
        for (size_t i = 0; i < program->member_count; i++) {
            const struct member *const member = &program->members[i];
            const struct function *const function = &build->functions[member->function];
            if (!is_current(build, &current, member->function))
                continue;
            current.rebuilt[source_of(function)] = true;
            index_add(&current.extents, extent_key(function), 0);
            index_add(&current.names, name_key(build, member), 0);
        }
    return current;
}

/* Times alone prove nothing, as a checkout changes them. The builds since the file's last change
 * must also have no function at this one's place, or have this one with other regions. */
static bool is_outdated(const struct build *build, const struct current *current,
                        const struct member *member)
{
    const struct function *const function = &build->functions[member->function];
    /* In a copied tree the times are in any order, and other regions are more likely a variant. */
    const bool differs = !build->sources[source_of(function)].moved &&
                         index_find(&current->names, name_key(build, member)) != NOWHERE;
    return current->rebuilt[source_of(function)] && !is_current(build, current, member->function) &&
           (differs || index_find(&current->extents, extent_key(function)) == NOWHERE);
}

void find_replaced_programs(struct build *build)
{
    struct current current = find_current(build);
    struct list replaced = {0};
    for (struct program *program = build->programs;
         program < build->programs + build->program_count; program++) {
        program->replaced = is_outdated_excerpt(build, program, current.rebuilt);
        for (size_t i = 0; !program->replaced && i < program->member_count; i++) {
            const struct member *const member = &program->members[i];
            program->replaced = is_outdated(build, &current, member);
            if (program->replaced && !program->is_excerpt)
                list_add(&replaced, "%s is an old build of %s", program->path,
                         build->sources[source_of(&build->functions[member->function])].path);
        }
    }
    say_each(&replaced, ", which has been changed and built again; left out");
    index_free(&current.extents);
    index_free(&current.names);
    free(current.rebuilt);
    free(current.times);
}

static bool was_deleted(const struct source *source)
{
    if (!source->missing || *source->path != '/')
        return false;
    char *const folder = folder_of(source->path);
    const bool deleted = is_folder(folder);
    free(folder);
    return deleted;
}

enum standing { UNSEEN, IN_REPORT, DELETED };

static void take_functions(struct build *build, size_t number, enum standing *standings)
{
    const struct program *const program = &build->programs[number];
    for (size_t i = 0; i < program->member_count; i++) {
        struct function *const function = &build->functions[program->members[i].function];
        const struct source *const source = &build->sources[source_of(function)];
        enum standing *const standing = &standings[source_of(function)];
        if (function->first_program != NOWHERE)
            continue;
        if (program->replaced) {
            /* What only an old program has is still code that no test reached. */
            if (*standing == UNSEEN && !source->missing && source->changed <= program->built)
                function->first_program = number;
        } else if (program->ran || *standing == IN_REPORT ||
                   (*standing == UNSEEN && !was_deleted(source))) {
            function->first_program = number;
            *standing = IN_REPORT;
        } else {
            *standing = DELETED;
        }
    }
}

/* Programs that ran come first, and objects after the programs that they may be part of. */
static int turn_of(const struct program *program)
{
    return program->replaced ? 3 : program->ran ? 0 : program->linked ? 1 : 2;
}

/* The line table of DWARF 5 has the MD5 of each source. Half of one is too long to be there by
 * chance, so the table need not be parsed. */
static bool was_built_from(const struct program *program, uint64_t text_hash)
{
    uint8_t digest[sizeof text_hash];
    for (size_t i = 0; i < sizeof digest; i++)
        digest[i] = (uint8_t)(text_hash >> 8 * i);
    struct prf_span bytes;
    struct elf elf;
    if (map_file(program->path, &bytes))
        return false;
    const struct prf_span table =
        elf_open(&elf, bytes) ? bytes : elf_section(&elf, ".debug_line").bytes;
    const bool found = table.size && memmem(table.data, table.size, digest, sizeof digest);
    unmap_file(bytes);
    return found;
}

/* A checkout changes the time of a file, and may leave its text as it was. One program that was
 * built from this text is proof enough, as one that is newer than the file would be. */
static bool has_same_text(const struct build *build, const struct source *source,
                          const struct residents *own)
{
    struct prf_span contents;
    if (map_file(source->path, &contents))
        return false;
    const uint64_t text_hash = prf_name_hash(contents);
    unmap_file(contents);
    struct index tried = {0};
    bool same = false;
    for (size_t i = 0; !same && i < own->count; i++) {
        const size_t program = build->functions[own->functions[i]].first_program;
        same = index_add_new(&tried, hash_word(0, program), 0) &&
               was_built_from(&build->programs[program], text_hash);
    }
    index_free(&tried);
    return same;
}

static void name_doubtful_sources(const struct build *build, const enum standing *standings)
{
    int64_t *const times = times_of_functions(build);
    struct residents *const residents = list_residents(build);
    struct list deleted = {0}, missing = {0}, edited = {0};
    for (uint32_t i = 0; i < build->source_count; i++) {
        const struct source *const source = &build->sources[i];
        struct residents *const own = &residents[i];
        const size_t all = own->count;
        int64_t built = 0;
        own->count = 0;
        for (size_t j = 0; j < all; j++) {
            const size_t function = own->functions[j];
            if (build->functions[function].first_program == NOWHERE || !times[function])
                continue;
            own->functions[own->count++] = function;
            built = times[function] > built ? times[function] : built;
        }
        if (source->excluded)
            continue;
        if (standings[i] == DELETED)
            list_add(&deleted, "%s", source->path);
        else if (own->count && source->missing)
            list_add(&missing, "%s", source->path);
        /* The times of a tree that was copied or checked out again say nothing. */
        else if (own->count &&
                 (source->moved ? !text_fits(source->path, build, i, own)
                                : source->changed > built && !has_same_text(build, source, own)))
            list_add(&edited, "%s", source->path);
    }
    say_each(&deleted, " is gone, and no program that ran was built from it; left out");
    say_each(&missing, " was not found; it is counted, but its page has no text");
    say_each(&edited,
             " has changed since it was compiled, so its counts may be on the wrong lines");
    free_residents(build, residents);
    free(times);
}

void choose_functions(struct build *build)
{
    enum { TURNS = 4 };
    enum standing *const standings = allocate(build->source_count, sizeof *standings);
    for (int turn = 0; turn < TURNS; turn++)
        for (size_t i = 0; i < build->program_count; i++)
            if (turn_of(&build->programs[i]) == turn)
                take_functions(build, i, standings);
    name_doubtful_sources(build, standings);
    struct index reported = {0};
    for (size_t i = 0; i < build->source_count; i++)
        if (standings[i] == IN_REPORT)
            index_add(&reported, hash_string(base_name(build->sources[i].path)), i);
    name_unmapped_objects(build, &reported);
    index_free(&reported);
    free(standings);
}
