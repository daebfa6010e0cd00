#include "tool/run/plugin/plugin.h"

#include "tool/common/opt_out.h"
#include "tool/run/arguments.h"
#include "tool/run/plugin/name.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

char **find_word(const struct list *words, const char *start)
{
    for (size_t i = 0; i < words->count; i++)
        if (starts_with(words->items[i], start))
            return &words->items[i];
    return NULL;
}

bool is_this_machine(const char *triple)
{
    struct utsname system;
    return !uname(&system) &&
           starts_with(triple, equal(system.machine, "ppc64le") ? "powerpc64le" : system.machine);
}

bool adds_coverage(void)
{
    return equal(variable(MODE), COVERAGE_MODE);
}

/* Elsewhere an atomic counter is a call of libatomic, which the project does not link. */
static bool has_wide_atomics(const char *triple, const struct list *given)
{
    const char *const wide = strstr(triple, "64");
    if (triple[0] == 'i' && strstr(triple, "86-"))
        return !find_word(given, "-march=i386") && !find_word(given, "-march=i486");
    return (wide && wide < strchr(triple, '-')) || starts_with(triple, "s390x") ||
           starts_with(triple, "armv7") || starts_with(triple, "thumbv7");
}

static void add_pair(struct list *words, const char *prefix, const char *option, const char *value)
{
    const char *const pair[] = {prefix, option, prefix, value};
    for (size_t i = 0; i < PRF_LENGTH(pair); i++)
        if (pair[i])
            list_add(words, "%s", pair[i]);
}

void add_coverage_arguments(struct list *words, const char *prefix, const char *source)
{
    /* A static function is named after its file's base name. Of two with one name, the linker
     * keeps one mapping. */
    char path[PATH_MAX];
    if (realpath(source, path))
        add_pair(words, prefix, "-main-file-name", path);
}

/* One lost increment makes lines that never ran seem covered, since their counts are derived. */
void add_counter_arguments(struct list *words, const char *prefix, const char *triple,
                           const struct list *given)
{
    const bool per_thread = *variable(PER_THREAD);
    /* Clang 13 to 16 ignore the project's -fprofile-update=atomic under PGO. */
    const bool has_chosen =
        find_word(given, per_thread ? "-fprofile-update=single" : "-fprofile-update=");
    if ((per_thread || adds_coverage()) && !has_chosen && !find_word(given, ATOMIC_OPTION) &&
        has_wide_atomics(triple, given))
        add_pair(words, prefix, "-mllvm", ATOMIC_OPTION);
    if (per_thread && starts_with(triple, "x86_64") && !find_word(given, SINK_OPTION))
        add_pair(words, prefix, "-mllvm", SINK_OPTION "=false");
}

void mark_opt_out(struct list *words, const char *prefix, const struct list *given)
{
    if (find_word(given, "-fno-profile-instr-generate") && !find_word(given, "-frecord-"))
        add_pair(words, prefix, "-record-command-line", OPT_OUT_LIST);
}

void restart(const struct list *words)
{
    execv("/proc/self/exe", words->items);
    say("cannot start clang again: %s", strerror(errno));
    _exit(EXIT_FAILURE);
}

__attribute__((constructor)) static void adjust(void)
{
    struct list words = arguments_of(getpid()), expanded = {0}, parent = {0}, given = {0};
    const bool was_packed = expand_arguments(&expanded, words.items);
    if (expanded.count > 1 && equal(expanded.items[1], "-cc1")) {
        parent = arguments_of(getppid());
        expand_arguments(&given, parent.items);
        adjust_front_end(&expanded, was_packed, &given);
    } else if (expanded.count) {
        adjust_driver(&words, &expanded);
    }
    list_free(&given);
    list_free(&parent);
    list_free(&expanded);
    list_free(&words);
}
