#include "tool/report/tools.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"

#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define PROFDATA "llvm-profdata"

void free_tools(struct tools *tools)
{
    free(tools->profdata);
    free(tools->cov);
    *tools = (struct tools){0};
}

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

/* The llvm-cov beside it, with the same suffix; NULL if there is none. */
static char *partner_of(const char *profdata)
{
    const char *const name = base_name(profdata);
    char *const path = text("%.*sllvm-cov%s", (int)(name - profdata), profdata,
                            starts_with(name, PROFDATA) ? name + strlen(PROFDATA) : "");
    if (is_program(path))
        return path;
    free(path);
    return NULL;
}

static void consider(struct tools *best, const char *path, struct tool_needs needs)
{
    struct tools tools = {text("%s", path), partner_of(path), 0};
    const char *const suffix = base_name(path) + strlen(PROFDATA);
    if (is_program(path) && (tools.cov || !needs.coverage))
        tools.major =
            *suffix ? (uint32_t)strtoul(suffix + 1, NULL, 10) : ask_release(tools.profdata);
    if (prf_format_of_llvm(tools.major) &&
        (!best->major || unfitness(tools.major, needs) < unfitness(best->major, needs))) {
        free_tools(best);
        *best = tools;
    } else {
        free_tools(&tools);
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

static void search_folder(struct tools *best, const char *folder, struct tool_needs needs)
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

static struct tools search(struct tool_needs needs)
{
    struct list folders = {0};
    struct tools best = {0};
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

static struct tools named_by_user(const char *name)
{
    struct tools tools = {.profdata = strchr(name, '/') ? text("%s", name) : find_program(name)};
    if (tools.profdata)
        tools.major = ask_release(tools.profdata);
    if (!tools.profdata || !prf_format_of_llvm(tools.major))
        fail("LLVM_PROFDATA is \"%s\", which is not an llvm-profdata of release 11 or later", name);
    tools.cov = partner_of(tools.profdata);
    return tools;
}

struct tools find_tools(struct tool_needs needs)
{
    const char *const profdata = variable("LLVM_PROFDATA"), *const cov = variable("LLVM_COV");
    struct tools tools = *profdata ? named_by_user(profdata) : search(needs);
    if (*cov) {
        free(tools.cov);
        tools.cov = text("%s", cov);
    }
    if (!tools.profdata || (needs.coverage && !tools.cov))
        fail("found no llvm-profdata%s. Install LLVM %u's tools (for Rust: rustup component add "
             "llvm-tools), or name them in LLVM_PROFDATA and LLVM_COV.",
             needs.coverage ? " with an llvm-cov beside it" : "",
             needs.clang ? needs.clang : needs.format->first_llvm);
    return tools;
}
