/* The shim for rustc. RUSTFLAGS could not do its work: setting that hides the flags in a project's
 * .cargo/config.toml, and does not reach a rustc that make calls. */
#include "tool/run/shims.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Whether the option is given with a value that starts with `start`, in any of the forms "-C x",
 * "-Cx", "--target x" and "--target=x". */
static bool has(const struct list *words, const char *option, const char *start)
{
    for (size_t i = 0; i < words->count; i++) {
        if (!starts_with(words->items[i], option))
            continue;
        const char *const rest = words->items[i] + strlen(option);
        if (*rest ? starts_with(rest + (*rest == '='), start)
                  : i + 1 < words->count && starts_with(words->items[i + 1], start))
            return true;
    }
    return false;
}

static bool has_codegen(const struct list *words, const char *start)
{
    return has(words, "-C", start) || has(words, "--codegen", start);
}

/* In rustc's response files, each line is one argument. */
static struct list expand(char *const *words)
{
    struct list expanded = {0};
    struct buffer contents = {0};
    for (; *words; words++)
        if (**words == '@' && is_regular(*words + 1) && !read_file(*words + 1, &contents))
            list_add_split(&expanded, (const char *)contents.data, "\r\n");
        else
            list_add(&expanded, "%s", *words);
    free(contents.data);
    return expanded;
}

static bool is_for_this_machine(const struct list *words)
{
    struct utsname system;
    uname(&system);
    char *const gnu = text("%s-unknown-linux-gnu", system.machine);
    const bool same = !has(words, "--target", "") || has(words, "--target", gnu);
    free(gnu);
    return same;
}

/* The runtime needs libc and its start files. */
static bool is_hosted(const struct list *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (strstr(words->items[i], "link-arg") &&
            (strstr(words->items[i], "-nostartfiles") || strstr(words->items[i], "-nostdlib")))
            return false;
    return true;
}

/* Build scripts and macros run during the build, and are not what is being measured. Cargo caps the
 * lints of other people's crates, which belong in a PGO profile but not in a coverage report. */
static bool is_wanted(const struct list *words, enum mode mode)
{
    return is_hosted(words) && !has(words, "--crate-name", "build_script_") &&
           !has(words, "--crate-type", "proc-macro") && !has_codegen(words, "profile-use") &&
           (mode == ADD_PGO || !has(words, "--cap-lints", "") ||
            *variable("CARGO_PRIMARY_PACKAGE"));
}

static void add_runtime(struct list *command, const struct list *words)
{
    char *const folder = installed_path("libprofile");
    /* As a native library, the archive comes before rustc's own runtime. */
    if (!has(words, "-l", "static=profile")) {
        list_add(command, "-Lnative=%s/rust", folder);
        list_add(command, "-lstatic=profile");
    }
    /* That is between two crates, so live mode needs the counters' last page filled. */
    list_add(command, "-Clink-arg=%s/page_end.o", folder);
    free(folder);
}

static void add_flags(struct list *command, const struct list *words)
{
    const enum mode mode = current_mode();
    const bool instrumented =
        has_codegen(words, "instrument-coverage") || has_codegen(words, "profile-generate");
    if (!is_for_this_machine(words)) {
        if (instrumented)
            tell_run(KEPT_STOCK);
        return;
    }
    const bool instrument = !instrumented && mode != AS_IT_IS && is_wanted(words, mode);
    if (instrument)
        list_add(command, mode == ADD_PGO ? "-Cprofile-generate" : "-Cinstrument-coverage");
    if (instrument || instrumented)
        add_runtime(command, words);
    if (!has(words, "--print", "") && !list_has(words, "-vV"))
        tell_run(instrument || instrumented ? LINKED_OURS : SAW_PLAIN_BUILD);
}

void act_as_rustc(char **words)
{
    const bool as_variable = *users_rustc() && equal(words[0], variable("RUSTC"));
    char *const rustc = as_variable ? text("%s", users_rustc()) : find_program("rustc");
    if (!rustc)
        fail("there is no rustc on PATH");
    /* A RUSTC that is a bare name must not lead back here. */
    char *const found = strchr(rustc, '/') ? NULL : find_program(rustc);
    struct list command = {0}, expanded = expand(words + 1);
    list_add(&command, "%s", found ? found : rustc);
    free(found);
    free(rustc);
    list_add_all(&command, words + 1);

    /* Cargo rebuilds for a compiler that describes itself differently, and keeps both builds. */
    if (is_under_run() && list_has(&expanded, "-vV")) {
        if (!run_program(command.items, STDOUT_FILENO))
            exit(EXIT_FAILURE);
        printf("libprofile: %s\n", mode_name(current_mode()));
        exit(EXIT_SUCCESS);
    }
    if (is_under_run() && expanded.count)
        add_flags(&command, &expanded);
    become(command.items);
}
