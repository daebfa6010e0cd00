#include "tool/report/tools.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"

#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define PROFDATA "llvm-profdata"

/* Zero if the program does not run. */
static uint32_t ask_release(char *profdata)
{
    static const char mark[] = "LLVM version ";
    /* llvm-profdata 16 and older know --version only after a command. */
    char *const answer = ask_program(profdata, (char *[]){profdata, "show", "--version", NULL});
    const char *const version = strstr(answer, mark);
    const uint32_t major = version ? (uint32_t)strtoul(version + strlen(mark), NULL, 10) : 0;
    free(answer);
    return major;
}

/* Lower is better. llvm-cov reads the mappings of older compilers, and a compiler reads the indexed
 * profiles of older tools; so coverage leans to newer releases and PGO to older ones. */
static uint32_t unfitness(uint32_t major, struct tool_needs needs)
{
    enum { FAR = 1000 };
    const uint32_t wanted = needs.clang ? needs.clang : needs.format->first_llvm;
    const uint32_t distance = major > wanted ? major - wanted : wanted - major;
    const bool same_format = prf_format_of_llvm(major) == needs.format;
    if (!needs.clang && same_format)
        return needs.coverage ? FAR - distance : distance;
    const bool wrong_side = needs.coverage ? major < wanted : major > wanted;
    return distance + (same_format ? 0 : FAR) + (wrong_side ? 2 * FAR : 0);
}

static void consider(struct tool *best, char *path, struct tool_needs needs)
{
    const char *const suffix = base_name(path) + strlen(PROFDATA);
    if (!is_program(path))
        return;
    const uint32_t major = *suffix ? (uint32_t)strtoul(suffix + 1, NULL, 10) : ask_release(path);
    if (prf_format_of_llvm(major) &&
        (!best->major || unfitness(major, needs) < unfitness(best->major, needs))) {
        free(best->path);
        *best = (struct tool){text("%s", path), major};
    }
}

static void add_matches(struct list *folders, const char *pattern)
{
    glob_t matches = {0};
    if (!glob(pattern, 0, NULL, &matches))
        list_add_all(folders, matches.gl_pathv);
    globfree(&matches);
}

static void add_compilers_folder(struct list *folders, const char *compiler)
{
    char *const path = strchr(compiler, '/') ? text("%s", compiler) : find_program(compiler);
    char *const real = path ? realpath(path, NULL) : NULL;
    if (real)
        list_add(folders, "%.*s", (int)(base_name(real) - real), real);
    free(real);
    free(path);
}

/* Where rustup's llvm-tools component goes. */
static void add_rusts_folder(struct list *folders)
{
    char *const answer = ask_program("rustc", (char *[]){"rustc", "--print=target-libdir", NULL});
    if (*answer == '/')
        list_add(folders, "%.*s/../bin", (int)strcspn(answer, "\n"), answer);
    free(answer);
}

static int is_profdata(const struct dirent *entry)
{
    return starts_with(entry->d_name, PROFDATA);
}

static void search_folder(struct tool *best, const char *folder, struct tool_needs needs)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_profdata, alphasort);
    for (int i = 0; i < count; i++) {
        char *const path = text("%s/%s", folder, entries[i]->d_name);
        if (!best->major || best->major != needs.clang)
            consider(best, path, needs);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

static struct tool search(struct tool_needs needs)
{
    struct list folders = {0};
    struct tool best = {0};
    if (!needs.clang)
        add_rusts_folder(&folders);
    list_add_split(&folders, variable("PATH"), ":");
    add_compilers_folder(&folders, variable("CC"));
    add_compilers_folder(&folders, "clang");
    add_matches(&folders, "/usr/lib*/llvm*/bin");
    add_matches(&folders, "/usr/lib/llvm/*/bin");
    for (size_t i = 0; i < folders.count; i++)
        search_folder(&best, folders.items[i], needs);
    list_free(&folders);
    return best;
}

struct tool find_profdata(struct tool_needs needs)
{
    const char *const name = variable("LLVM_PROFDATA");
    if (!*name)
        return search(needs);
    struct tool tool = {.path = strchr(name, '/') ? text("%s", name) : find_program(name)};
    if (tool.path)
        tool.major = ask_release(tool.path);
    if (!tool.path || !prf_format_of_llvm(tool.major))
        fail("LLVM_PROFDATA is \"%s\", which is not an llvm-profdata of release 11 or later", name);
    return tool;
}
