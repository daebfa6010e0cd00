#include "tool/common/libraries.h"

#include "tool/common/elf_file.h"
#include "tool/common/files.h"

#include <elf.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

struct search {
    struct list *found, *missing;
    struct list names;      /* that have been looked for: the loader takes each name once */
    struct list *inherited; /* for each library found, the DT_RPATH of all that led to it */
    size_t inherited_count;
    struct list system;
};

static void list_system_folders(struct list *folders)
{
    glob_t files = {0};
    struct buffer contents = {0};
    glob("/etc/ld.so.conf.d/*.conf", 0, NULL, &files);
    glob("/etc/ld.so.conf", GLOB_APPEND, NULL, &files);
    glob("/etc/ld-musl-*.path", GLOB_APPEND, NULL, &files);
    /* Comments and include lines become folders that do not exist. */
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (!read_file(files.gl_pathv[i], &contents))
            list_add_split(folders, (const char *)contents.data, "\n:");
    list_add_split(folders, "/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib", ":");
    free(contents.data);
    globfree(&files);
}

static void list_own_folders(struct list *folders, const struct elf *elf, uint64_t tag,
                             const char *origin)
{
    struct list paths = {0}, parts = {0};
    elf_dynamic_strings(elf, tag, &paths);
    for (size_t i = 0; i < paths.count; i++)
        list_add_split(&parts, paths.items[i], ":");
    for (size_t i = 0; i < parts.count; i++) {
        const char *const part = parts.items[i];
        const size_t skip = starts_with(part, "$ORIGIN")     ? strlen("$ORIGIN")
                            : starts_with(part, "${ORIGIN}") ? strlen("${ORIGIN}")
                                                             : 0;
        list_add(folders, "%s%s", skip ? origin : "", part + skip);
    }
    list_free(&parts);
    list_free(&paths);
}

static char *if_it_suits(const char *path, const struct elf *user)
{
    struct prf_span bytes;
    const bool suits = !map_file(path, &bytes) && elf_same_target(user, bytes);
    unmap_file(bytes);
    return suits ? realpath(path, NULL) : NULL;
}

static char *locate(const char *name, const struct list *folders, const struct elf *user)
{
    if (strchr(name, '/'))
        return if_it_suits(name, user);
    char *found = NULL;
    for (size_t i = 0; !found && i < folders->count; i++) {
        char *const path = text("%s/%s", folders->items[i], name);
        found = if_it_suits(path, user);
        free(path);
    }
    return found;
}

static void look_for(struct search *search, const char *name, const struct list *folders,
                     const struct elf *user, const struct list *bequest)
{
    if (list_has(&search->names, name))
        return;
    list_add(&search->names, "%s", name);
    char *const path = locate(name, folders, user);
    if (!path) {
        list_add(search->missing, "%s", name);
    } else if (!list_has(search->found, path)) {
        list_add(search->found, "%s", path);
        struct list *const inherited = APPEND(search->inherited, search->inherited_count);
        *inherited = (struct list){0};
        list_add_all(inherited, bequest->items);
    }
    free(path);
}

static void add_needs(struct search *search, const char *path, char *const *inherited)
{
    struct prf_span bytes;
    struct elf elf;
    if (!map_file(path, &bytes) && !elf_open(&elf, bytes)) {
        struct list rpath = {0}, runpath = {0}, folders = {0}, needed = {0};
        char *const origin = folder_of(path);
        list_own_folders(&runpath, &elf, DT_RUNPATH, origin);
        if (!runpath.count)
            list_own_folders(&rpath, &elf, DT_RPATH, origin);
        list_add_all(&rpath, inherited);

        list_add_all(&folders, runpath.count ? NULL : rpath.items);
        list_add_split(&folders, variable("LD_LIBRARY_PATH"), ":;");
        list_add_all(&folders, runpath.items);
        /* libtool's wrapper script adds the folder of its uninstalled programs. */
        if (ends_with(origin, "/.libs"))
            list_add(&folders, "%s", origin);
        list_add_all(&folders, search->system.items);

        elf_dynamic_strings(&elf, DT_NEEDED, &needed);
        for (size_t i = 0; i < needed.count; i++)
            look_for(search, needed.items[i], &folders, &elf, &rpath);
        list_free(&needed);
        list_free(&folders);
        list_free(&runpath);
        list_free(&rpath);
        free(origin);
    }
    unmap_file(bytes);
}

void find_libraries(const char *path, struct list *found, struct list *missing)
{
    struct search search = {.found = found, .missing = missing};
    const size_t first = found->count;
    char *const real = realpath(path, NULL);
    list_system_folders(&search.system);
    add_needs(&search, real ? real : path, NULL);
    for (size_t i = 0; i < search.inherited_count; i++) {
        add_needs(&search, found->items[first + i], search.inherited[i].items);
        list_free(&search.inherited[i]);
    }
    free(search.inherited);
    list_free(&search.names);
    list_free(&search.system);
    free(real);
}
