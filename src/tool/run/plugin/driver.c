/* In the driver, about to do its one job. Starting clang costs as much as compiling a small file,
 * so a call that plainly is for this machine is dealt with here. Any other gets a front end of its
 * own, where the plugin is loaded again. */
#include "tool/run/plugin/plugin.h"

#include "tool/run/plugin/name.h"
#include "tool/run/trial.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

/* From LLVM's C interface, which is stable. The answer is to be freed. */
__attribute__((weak, visibility("default"))) char *LLVMGetDefaultTargetTriple(void);

static bool is_among(const char *word, const char *choices,
                     bool matches(const char *, const char *))
{
    struct list each = {0};
    bool found = false;
    list_add_split(&each, choices, " ");
    for (size_t i = 0; i < each.count; i++)
        found |= matches(word, each.items[i]);
    list_free(&each);
    return found;
}

static bool has_any(const struct list *words, const char *choices,
                    bool matches(const char *, const char *))
{
    for (size_t i = 1; i < words->count; i++)
        if (is_among(words->items[i], choices, matches))
            return true;
    return false;
}

/* NULL unless just one word looks like it. */
static const char *find_source(const struct list *given)
{
    const char *source = NULL;
    for (size_t i = 1; i < given->count; i++) {
        const char *const word = given->items[i];
        if (*word == '-' || !is_among(word, ".c .cc .cpp .cxx .c++ .C .m .mm .S", ends_with) ||
            is_among(given->items[i - 1], "-o -include -imacros -MT -MQ -MF -Xclang", equal))
            continue;
        if (source)
            return NULL;
        source = word;
    }
    return source;
}

/* Clang reads such a file by itself, and it may name any target. */
static bool has_configuration_file(void)
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return true;
    char *const path = folder_of(program);
    DIR *const folder = opendir(path);
    bool found = !folder;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = ends_with(entry->d_name, ".cfg");
    if (folder)
        closedir(folder);
    free(path);
    return found;
}

/* A new string: the target, if it is beyond doubt a program for Linux on this machine. */
static char *plain_target(const struct list *given)
{
    const char *const name = base_name(given->items[0]);
    if (!LLVMGetDefaultTargetTriple || *variable(USERS_EDITS) ||
        !is_among(name, "clang cc c++", starts_with) || starts_with(name, "clang-cl") ||
        has_any(given,
                "--config --driver-mode -target -triple -arch -m16 -m32 -mx32 -mcmodel=kernel "
                "-mkernel -ffreestanding --cuda --offload --hip -fsycl",
                starts_with) ||
        has_configuration_file())
        return NULL;
    char *triple = LLVMGetDefaultTargetTriple();
    for (size_t i = 1; i < given->count; i++)
        if (starts_with(given->items[i], "--target=")) {
            free(triple);
            triple = text("%s", given->items[i] + strlen("--target="));
        }
    if (is_this_machine(triple) && strstr(triple, "-linux") && !strstr(triple, "code16"))
        return triple;
    free(triple);
    return NULL;
}

/* Takes `edits`. */
static _Noreturn void restart_with(const struct list *words, char *edits, const struct list *more)
{
    struct list command = {0};
    list_add(&command, "%s", words->items[0]);
    list_add_all(&command, more->items);
    list_add_all(&command, words->items + 1);
    set_variable(EDITS, edits);
    restart(&command);
}

/* Each restart leaves QUIET_EDIT out, so clang tells of the project's unused arguments again. */
void adjust_driver(const struct list *words, const struct list *given)
{
    const char *const edits = variable(EDITS), *quiet = NULL;
    for (const char *next = edits; (next = strstr(next, QUIET_EDIT " ^-Wno-unknown")); next++)
        quiet = next;
    /* A response file that is a pipe cannot be read twice. */
    if (!quiet || find_word(given, "@/dev/") || find_word(given, "@/proc/"))
        return;
    const int before = (int)(quiet - edits);
    const char *const source = find_source(given);
    struct list more = {0};
    if (source && is_trial(source))
        restart_with(words, text("%s", variable(USERS_EDITS)), &more);

    char *const triple = source ? plain_target(given) : NULL;
    if (!triple)
        restart_with(words,
                     text("%.*s%s x-fintegrated-cc1 ^-fno-integrated-cc1", before, edits,
                          quiet + strlen(QUIET_EDIT)),
                     &more);
    if (!has_any(given, "-E -M -MM -fsyntax-only", equal)) {
        if (adds_coverage()) {
            add_coverage_arguments(&more, "-Xclang", source);
            mark_opt_out(&more, "-Xclang", given);
        }
        add_counter_arguments(&more, "-Xclang", triple, given);
    }
    free(triple);
    if (more.count || has_any(given, "-Werror -Werror=unused-command-line-argument", equal))
        restart_with(words, text("%.*s", before, edits), &more);
}
