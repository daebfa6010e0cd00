/* From the paths that compilers recorded to the files as they are here and now. */
#include "tool/coverage/build.h"

#include "tool/common/files.h"
#include "tool/coverage/source_text.h"

#include <stdlib.h>
#include <string.h>

/* A new string, without "." and, where the text allows, without "..". */
static char *tidied(const char *path)
{
    struct list parts = {0};
    struct buffer tidy = {0};
    list_add_split(&parts, path, "/");
    size_t removable = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const char *const part = parts.items[i];
        if (equal(part, "..") && removable) {
            const uint8_t *const slash = tidy.size ? memrchr(tidy.data, '/', tidy.size) : NULL;
            tidy.size = slash ? (size_t)(slash - tidy.data) : 0;
            removable--;
        } else if (!equal(part, ".")) {
            if (tidy.size || *path == '/')
                *buffer_extend(&tidy, 1) = '/';
            buffer_add(&tidy, (struct prf_span){(uint8_t *)part, strlen(part)});
            removable += !equal(part, "..");
        }
    }
    *buffer_extend(&tidy, 1) = 0;
    list_free(&parts);
    return (char *)tidy.data;
}

uint32_t add_source(struct build *build, const char *path)
{
    size_t place = index_find(&build->source_at, hash_string(path));
    if (place != NOWHERE)
        return (uint32_t)place;
    char *const tidy = tidied(path);
    /* A relative path is from a folder that we do not know. */
    char *real = *path == '/' ? realpath(path, NULL) : NULL;
    if (*path == '/' && !real)
        real = realpath(tidy, NULL);
    const char *const name = real ? real : tidy;
    if (index_add_new(&build->source_at, hash_string(name), build->source_count))
        *APPEND(build->sources, build->source_count) =
            (struct source){.path = text("%s", name),
                            .changed = real ? time_of_change(real) : 0,
                            .missing = !real,
                            .excluded = !is_selected(build->selection, name)};
    place = index_find(&build->source_at, hash_string(name));
    index_add(&build->source_at, hash_string(path), place);
    build->sources[place].excluded |= !is_selected(build->selection, tidy);
    free(real);
    free(tidy);
    return (uint32_t)place;
}

struct residents *list_residents(const struct build *build)
{
    struct residents *const all = allocate(build->source_count, sizeof *all);
    for (size_t i = 0; i < build->function_count; i++) {
        const struct body *const body = &build->functions[i].body;
        for (uint32_t view = 0; view < body->view_count; view++) {
            struct residents *const own = &all[body->views[view].file];
            if (!own->count || own->functions[own->count - 1] != i)
                *APPEND(own->functions, own->count) = i;
        }
    }
    return all;
}

void free_residents(const struct build *build, struct residents *residents)
{
    for (size_t i = 0; i < build->source_count; i++)
        free(residents[i].functions);
    free(residents);
}

bool text_fits(const char *path, const struct build *build, uint32_t source,
               const struct residents *residents)
{
    enum { SLACK = 2 }; /* an end is past the text, and rustc widens an empty region */
    struct source_text found;
    bool fits = read_source_text(path, &found);
    for (size_t i = 0; fits && i < residents->count; i++) {
        const struct function *const function = &build->functions[residents->functions[i]];
        const position end = function->body.regions[0].end;
        fits = source_of(function) != source ||
               (line_of(end) <= found.line_count &&
                column_of(end) <= source_line(&found, line_of(end)).size + SLACK);
    }
    free_source_text(&found);
    return fits;
}

/* Files that have the base name of a missing source. */
struct candidate {
    char *real;
    size_t depth;    /* the parts of its path from the folder that was searched */
    size_t namesake; /* the next candidate, or NOWHERE */
};

struct search {
    struct build *build;
    struct residents *residents;
    struct candidate *candidates;
    size_t candidate_count;
    struct index first_named;
    struct index starts; /* of the functions in sources that are here */
};

static bool is_outside_git(const char *path)
{
    return !strstr(path, "/.git/");
}

static void add_candidate(struct search *search, const char *path, size_t folder_length)
{
    const size_t first = index_find(&search->first_named, hash_string(base_name(path)));
    struct candidate candidate = {.real = first == NOWHERE ? NULL : realpath(path, NULL)};
    if (!candidate.real)
        return;
    for (const char *at = path + folder_length; *at; at++)
        candidate.depth += *at == '/';
    candidate.namesake = search->candidates[first].namesake;
    search->candidates[first].namesake = search->candidate_count;
    *APPEND(search->candidates, search->candidate_count) = candidate;
}

/* How many parts at the ends of two paths are equal. */
static size_t common_ending(const char *a, const char *b)
{
    size_t parts = 0, i = strlen(a), j = strlen(b);
    for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
        parts += a[i - 1] == '/';
    return parts + (!i && j && b[j - 1] == '/');
}

static uint64_t start_key(const char *path, const struct function *function)
{
    return hash_word(hash_string(path), function->start);
}

static void note_starts(struct search *search, uint32_t source, const char *path)
{
    const struct residents *const own = &search->residents[source];
    for (size_t i = 0; i < own->count; i++) {
        const struct function *const function = &search->build->functions[own->functions[i]];
        if (source_of(function) == source) {
            index_add(&search->starts, hash_string(path), 0);
            index_add(&search->starts, start_key(path, function), 0);
        }
    }
}

/* A deleted file must not be taken for another of its name, whose functions start elsewhere. */
static bool may_be(const struct search *search, uint32_t source, const char *path)
{
    const struct residents *const own = &search->residents[source];
    bool agrees = index_find(&search->starts, hash_string(path)) == NOWHERE, has_functions = false;
    for (size_t i = 0; !agrees && i < own->count; i++) {
        const struct function *const function = &search->build->functions[own->functions[i]];
        has_functions |= source_of(function) == source;
        agrees = index_find(&search->starts, start_key(path, function)) != NOWHERE;
    }
    return agrees || !has_functions;
}

/* Higher is better: a longer ending, then one that reaches the top of the search, then a text that
 * is long enough. */
static size_t likeness(const struct search *search, uint32_t source, const struct candidate *file,
                       size_t to_beat)
{
    const size_t parts = common_ending(search->build->sources[source].path, file->real);
    const size_t by_path = 4 * parts + (parts >= file->depth ? 2 : 0);
    if (by_path + 1 < to_beat || !may_be(search, source, file->real))
        return 0;
    const bool fits = text_fits(file->real, search->build, source, &search->residents[source]);
    return fits || parts > 1 ? by_path + fits : 0;
}

/* A new string; NULL if there is none, or if it is not clear which. */
static char *best_candidate(const struct search *search, uint32_t source)
{
    const char *const path = search->build->sources[source].path;
    const char *best = NULL, *rival = NULL;
    size_t most = 1;
    size_t i = index_find(&search->first_named, hash_string(base_name(path)));
    while ((i = search->candidates[i].namesake) != NOWHERE) {
        const char *const real = search->candidates[i].real;
        const size_t score = likeness(search, source, &search->candidates[i], most);
        if (score == most && best && !equal(best, real))
            rival = real;
        if (score > most) {
            best = real;
            rival = NULL;
            most = score;
        }
    }
    if (rival)
        say("%s could be %s or %s; run the report in the folder that stands for its own", path,
            best, rival);
    return best && !rival ? text("%s", best) : NULL;
}

static bool is_sought(const struct search *search, uint32_t source)
{
    const struct source *const file = &search->build->sources[source];
    return file->missing && !file->excluded && search->residents[source].count;
}

static void list_candidates(struct search *search, const struct list *folders)
{
    /* Each chain starts with an entry that stands for the name alone. */
    for (uint32_t i = 0; i < search->build->source_count; i++)
        if (is_sought(search, i) &&
            index_add_new(&search->first_named,
                          hash_string(base_name(search->build->sources[i].path)),
                          search->candidate_count))
            *APPEND(search->candidates, search->candidate_count) =
                (struct candidate){.namesake = NOWHERE};
    for (size_t i = 0; search->candidate_count && i < folders->count; i++) {
        struct list files = {0};
        find_files(&files, folders->items[i], is_outside_git);
        /* Such a path may be from this folder, and lead out of it. */
        for (uint32_t j = 0; j < search->build->source_count; j++)
            if (is_sought(search, j) && starts_with(search->build->sources[j].path, "../"))
                list_add(&files, "%s/%s", folders->items[i], search->build->sources[j].path);
        for (size_t j = 0; j < files.count; j++)
            add_candidate(search, files.items[j], strlen(folders->items[i]));
        list_free(&files);
    }
}

static bool is_within(const char *path, const char *folder)
{
    const size_t length = strlen(folder);
    return starts_with(path, folder) && (length == 1 || !path[length] || path[length] == '/');
}

static bool have_same_text(const char *a, const char *b)
{
    struct prf_span one = {0}, other = {0};
    const bool same = is_regular(b) && !map_file(a, &one) && !map_file(b, &other) &&
                      one.size == other.size && one.size &&
                      memcmp(one.data, other.data, one.size) == 0;
    unmap_file(one);
    unmap_file(other);
    return same;
}

/* A new string, or NULL. The top of the original is the folder of the compilation or one above. */
static char *copy_here(const char *path, const char *compiled_in, const char *here)
{
    char *const top = text("%s", compiled_in), *copy = NULL;
    for (; !copy && *top == '/' && !is_within(here, top); *strrchr(top, '/') = 0) {
        copy = is_within(path, top) ? text("%s%s", here, path + strlen(top)) : NULL;
        if (copy && !have_same_text(path, copy)) {
            free(copy);
            copy = NULL;
        }
    }
    free(top);
    return copy;
}

/* In a copy of a built tree, what is built again has new paths and the rest has the original's. A
 * header would be two files, each with a part of its counts. */
static void find_copies(const struct search *search, char **found)
{
    const struct build *const build = search->build;
    char *const here = realpath(".", NULL);
    struct index tried = {0};
    for (const struct list_sources *list = build->lists;
         here && list < build->lists + build->list_count; list++) {
        const char *const compiled_in = list->count ? build->sources[list->each[0]].path : here;
        for (size_t i = 0; i < list->count && !is_within(compiled_in, here); i++) {
            const uint32_t place = list->each[i];
            const struct source *const source = &build->sources[place];
            if (!found[place] && !source->missing && !source->excluded &&
                search->residents[place].count && !is_within(source->path, here) &&
                index_add_new(&tried, hash_word(list->each[0], place), 0))
                found[place] = copy_here(source->path, compiled_in, here);
        }
    }
    index_free(&tried);
    free(here);
}

void find_moved_sources(struct build *build, const struct list *folders)
{
    const size_t count = build->source_count;
    struct search search = {.build = build, .residents = list_residents(build)};
    char **const found = allocate(count, sizeof *found);
    list_candidates(&search, folders);
    for (uint32_t i = 0; search.candidate_count && i < count; i++)
        if (!build->sources[i].missing)
            note_starts(&search, i, build->sources[i].path);
    for (uint32_t i = 0; search.candidate_count && i < count; i++)
        if (is_sought(&search, i))
            found[i] = best_candidate(&search, i);
    find_copies(&search, found);
    free_residents(build, search.residents);

    uint32_t *const places = allocate(count, sizeof *places);
    for (uint32_t i = 0; i < count; i++) {
        places[i] = found[i] ? add_source(build, found[i]) : i;
        build->sources[places[i]].moved |= found[i] != NULL;
        free(found[i]);
    }
    for (size_t i = 0; i < build->function_count; i++) {
        const struct body *const body = &build->functions[i].body;
        for (uint32_t view = 0; view < body->view_count; view++)
            body->views[view].file = places[body->views[view].file];
    }
    for (size_t i = 0; i < search.candidate_count; i++)
        free(search.candidates[i].real);
    free(search.candidates);
    index_free(&search.first_named);
    index_free(&search.starts);
    free(places);
    free(found);
}
