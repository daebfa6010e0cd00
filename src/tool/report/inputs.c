#include "tool/report/inputs.h"

#include "tool/binary/excerpt.h"
#include "tool/binary/inspect.h"
#include "tool/common/files.h"
#include "tool/merge/gather.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* False if an earlier name led to the same file. */
static bool is_new_file(struct index *seen, const char *path)
{
    struct stat status;
    return stat(path, &status) || index_add_new(seen, hash_word(status.st_dev, status.st_ino), 0);
}

/* True if it is instrumented. */
static bool load_file(struct build *build, const char *path, bool named, struct list *damaged)
{
    struct prf_span bytes;
    bool instrumented = false;
    const int error = map_file(path, &bytes);
    const char *const fault =
        error ? strerror(error)
        : !has_code_magic(bytes)
            ? "is not an ELF file, nor a binary of another kind"
            : load_code(build, path, bytes, time_of_change(path), &instrumented);
    if (named && !has_code_magic(bytes))
        fail("%s: %s. Name an instrumented binary, or a folder that has some.", path, fault);
    if (fault)
        list_add(damaged, "%s: %s", path, fault);
    else if (named && !instrumented && !is_archive(bytes))
        say("%s has no profile counters; skipped", path);
    unmap_file(bytes);
    return instrumented;
}

static bool is_code(const char *path)
{
    /* rustc keeps parts of earlier builds in incremental/CRATE/s-SESSION/. */
    const char *const cache = strstr(path, "/incremental/");
    return !is_trial(path) && !(cache && strstr(cache, "/s-")) &&
           file_starts_like(path, has_code_magic);
}

/* True if it has instrumented code. */
static bool load_folder(struct build *build, const char *folder, struct list *damaged)
{
    struct list files = {0};
    struct index seen = {0};
    bool any = false;
    find_files(&files, folder, is_code);
    for (size_t i = 0; i < files.count; i++) {
        show_progress("Reading binaries", i, files.count);
        if (is_new_file(&seen, files.items[i]))
            any |= load_file(build, files.items[i], false, damaged);
    }
    show_progress("Reading binaries", files.count, files.count);
    index_free(&seen);
    list_free(&files);
    return any;
}

static bool is_excerpt(const char *path)
{
    return ends_with(path, EXCERPT_ENDING) && strstr(path, "/" EXCERPT_FOLDER "/");
}

/* They only add to the functions of binaries, so they come after those. */
static void load_excerpts(struct build *build, const char *folder, struct list *damaged)
{
    struct list files = {0};
    if (build->program_count)
        find_files(&files, folder, is_excerpt);
    for (size_t i = 0; i < files.count; i++) {
        struct prf_span bytes;
        const int error = map_file(files.items[i], &bytes);
        const char *const fault =
            error ? strerror(error) : load_excerpt(build, files.items[i], bytes);
        if (fault)
            list_add(damaged, "%s: %s", files.items[i], fault);
        unmap_file(bytes);
    }
    list_free(&files);
}

static bool lies_within(const char *path, const char *folder)
{
    char *const inner = realpath(path, NULL), *const outer = realpath(folder, NULL);
    const char *const rest = inner && outer ? path_beneath(outer, inner) : NULL;
    const bool within = rest && *rest;
    free(inner);
    free(outer);
    return within;
}

struct inputs find_inputs(struct build *build, char *const *words, size_t count)
{
    struct inputs inputs = {0};
    struct list profiles = {0}, damaged = {0};
    bool names_code = false, shards_have_code = false;
    list_add(&inputs.folders, ".");
    list_profiles(&profiles, words[0]);
    for (size_t i = 1; i < count; i++) {
        const char *const word = words[i];
        const size_t known = profiles.count;
        if (!is_folder(word)) {
            if (is_raw_file(word))
                list_profiles(&profiles, word);
            else
                load_file(build, word, true, &damaged);
            names_code |= profiles.count == known;
            continue;
        }
        /* A build that holds the first folder may hold others, which the user did not choose. */
        if (!lies_within(words[0], word))
            find_files(&profiles, word, is_raw_file);
        const bool has_profiles = profiles.count > known;
        const bool has_code = load_folder(build, word, &damaged);
        if (has_code && !is_same_file(word, "."))
            list_add(&inputs.folders, "%s", word);
        if (!has_code && !has_profiles)
            say("%s holds no instrumented binary and no raw profile", word);
        names_code |= has_code || !has_profiles;
        shards_have_code |= has_code && has_profiles;
    }
    if (shards_have_code && is_folder(words[0]))
        load_folder(build, words[0], &damaged);
    if (!names_code && profiles.count)
        load_folder(build, ".", &damaged);
    for (size_t i = 0; i < count; i++)
        if (is_folder(words[i]) && !lies_within(words[0], words[i]))
            load_excerpts(build, words[i], &damaged);
    say_each(&damaged, "; skipped");

    struct index seen = {0};
    for (size_t i = 0; i < profiles.count; i++)
        if (is_new_file(&seen, profiles.items[i]))
            list_add(&inputs.profiles, "%s", profiles.items[i]);
    index_free(&seen);
    list_free(&profiles);
    return inputs;
}

struct list find_binaries(struct build *build, const struct list *names, const char *tests)
{
    struct list folders = {0}, damaged = {0};
    list_add(&folders, ".");
    if (!names->count)
        load_folder(build, ".", &damaged);
    for (size_t i = 0; i < names->count; i++)
        if (!is_folder(names->items[i]))
            load_file(build, names->items[i], true, &damaged);
        else if (!load_folder(build, names->items[i], &damaged))
            say("%s holds no instrumented binary", names->items[i]);
        else if (!is_same_file(names->items[i], "."))
            list_add(&folders, "%s", names->items[i]);
    load_excerpts(build, tests, &damaged);
    say_each(&damaged, "; skipped");
    return folders;
}
