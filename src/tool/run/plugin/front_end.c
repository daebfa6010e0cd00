/* In a front end of its own, whose arguments tell the target and the source for certain. */
#include "tool/run/plugin/plugin.h"

#include "tool/run/arguments.h"
#include "tool/run/plugin/name.h"
#include "tool/run/trial.h"

#include <string.h>

/* Nothing would write the profile of a kernel, a boot sector, firmware, BPF, WebAssembly or a GPU,
 * and their linkers and loaders may refuse the counters. */
static bool runs_on_linux(const struct list *words, const char *triple)
{
    return strstr(triple, "-linux") && !starts_with(triple, "bpf") &&
           !starts_with(triple, "wasm") && !strstr(triple, "code16") &&
           !find_word(words, "-mcmodel=kernel");
}

static bool is_about_profiles(const char *word)
{
    return starts_with(word, "-fprofile-instrument=") ||
           starts_with(word, "-fprofile-instrument-use") || equal(word, "-fcoverage-mapping") ||
           (starts_with(word, "--dependent-lib=") && strstr(word, "clang_rt.profile"));
}

/* Leaves this plugin out, or it would start the front end again for ever. */
static _Noreturn void restart_with(const struct list *words, bool was_packed, bool spared,
                                   const struct list *more)
{
    struct list rest = {0}, command = {0};
    for (char **next = words->items + 2; *next; next++)
        if (equal(*next, "-load") && next[1] && ends_with(next[1], "/" PRF_PLUGIN_NAME))
            next++;
        else if (!spared || !is_about_profiles(*next))
            list_add(&rest, "%s", *next);
    list_add_all(&rest, more->items);
    list_add(&command, "%s", words->items[0]);
    list_add(&command, "-cc1");
    add_arguments(&command, &rest, was_packed);
    restart(&command);
}

void adjust_front_end(const struct list *words, bool was_packed, const struct list *given)
{
    char **const option = find_word(words, "-triple");
    if (!option || !option[1])
        return;
    const char *const triple = option[1], *const source = words->items[words->count - 1];
    /* What the project itself asks for is its own affair. */
    const bool asked =
        find_word(given, "-fprofile-instr-generate") || find_word(given, "-fprofile-generate");
    struct list more = {0};
    if (!runs_on_linux(words, triple) || is_trial(source)) {
        if (!asked)
            restart_with(words, was_packed, true, &more);
        return;
    }
    if (adds_coverage() && find_word(words, "-fprofile-instrument=clang"))
        add_coverage_arguments(&more, NULL, source);
    if (adds_coverage())
        mark_opt_out(&more, NULL, given);
    if (find_word(words, "-fprofile-instrument=") && !find_word(words, ATOMIC_OPTION))
        add_counter_arguments(&more, NULL, triple, given);
    /* Value profiling calls the runtime, and the link of such code may have none. */
    if (!asked && find_word(words, "-fprofile-instrument=llvm") &&
        !find_word(words, "-disable-vp") &&
        (find_word(words, "-ffreestanding") || !is_this_machine(triple)))
        list_add_split(&more, "-mllvm -disable-vp", " ");
    if (more.count)
        restart_with(words, was_packed, false, &more);
}
