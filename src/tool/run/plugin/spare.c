/* Spares the code that could not bear what `libprofile run --coverage` or `--pgo` adds. Clang's
 * edits cannot depend on the target, and only its front end (-cc1) is told that for certain. So the
 * front end loads this, which starts it afresh with other arguments if it must. Nothing of LLVM is
 * used, and libc is the one that clang has. */
#include "tool/run/plugin/name.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { SPARE_WORDS = 3 }; /* for two more arguments and the NULL */

/* NULL if they cannot be read. */
static char **arguments_of(pid_t process)
{
    char path[sizeof "/proc/-2147483648/cmdline"], **words = NULL;
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)process);
    FILE *const file = fopen(path, "re");
    for (size_t count = 0; file; count++) {
        char **const longer =
            (char **)realloc((void *)words, (count + SPARE_WORDS) * sizeof *words);
        if (!longer)
            abort();
        words = longer;
        words[count] = NULL;
        if (getdelim(&words[count], &(size_t){0}, 0, file) < 0) {
            free(words[count]);
            words[count] = NULL;
            fclose(file);
            break;
        }
    }
    return words;
}

static void free_arguments(char **words)
{
    for (char **next = words; next && *next; next++)
        free(*next);
    free((void *)words);
}

static bool starts(const char *word, const char *start)
{
    return !strncmp(word, start, strlen(start));
}

static char **find(char **words, const char *start)
{
    for (; words && *words; words++)
        if (starts(*words, start))
            return words;
    return NULL;
}

/* Nothing would write the profile of a kernel, a boot sector, firmware, BPF, WebAssembly or a GPU,
 * and their linkers and loaders may refuse the counters. */
static bool runs_on_linux(char **words, const char *triple)
{
    return strstr(triple, "-linux") && !starts(triple, "bpf") && !starts(triple, "wasm") &&
           !strstr(triple, "code16") && !find(words, "-mcmodel=kernel");
}

static bool is_this_machine(const char *triple)
{
    struct utsname system;
    if (uname(&system))
        return false;
    const char *const machine = !strcmp(system.machine, "ppc64le") ? "powerpc64le" : system.machine;
    return starts(triple, machine);
}

static bool instruments(const char *word)
{
    return starts(word, "-fprofile-instrument=") || !strcmp(word, "-fcoverage-mapping") ||
           (starts(word, "--dependent-lib=") && strstr(word, "clang_rt.profile"));
}

/* Leaves this plugin out, or it would start the front end again for ever. */
static void restart(char **words, bool with_counters)
{
    char **end = words;
    for (char **next = words; *next; next++)
        if (!strcmp(*next, "-load") && next[1] && strstr(next[1], "/" PRF_PLUGIN_NAME))
            next++;
        else if (with_counters || !instruments(*next))
            *end++ = *next;
    if (with_counters) {
        *end++ = "-mllvm";
        *end++ = "-disable-vp";
    }
    *end = NULL;
    execv("/proc/self/exe", words);
    perror("libprofile: cannot start clang again");
    _exit(EXIT_FAILURE);
}

/* `given` is what the project gave the driver, without our edits. */
static void restart_if_needed(char **words, char **given)
{
    char **const triple = find(words, "-triple");
    if (!triple || !triple[1] || !find(words, "-cc1"))
        return;
    /* What the project itself asks for is its own affair. */
    if (find(given, "-fprofile-instr-generate") || find(given, "-fprofile-generate"))
        return;
    if (!runs_on_linux(words, triple[1]))
        restart(words, false);
    /* Value profiling calls the runtime, and the link of such code may have none. */
    if (find(words, "-fprofile-instrument=llvm") && !find(words, "-disable-vp") &&
        (find(words, "-ffreestanding") || !is_this_machine(triple[1])))
        restart(words, true);
}

__attribute__((constructor)) static void spare(void)
{
    char **const words = arguments_of(getpid()), **const given = arguments_of(getppid());
    restart_if_needed(words, given);
    free_arguments(given);
    free_arguments(words);
}
