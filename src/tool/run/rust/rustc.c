/* The shim for rustc. RUSTFLAGS could not do its work: setting that hides the flags in a project's
 * .cargo/config.toml, and does not reach a rustc that make calls. */
#include "tool/run/shims.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/defaults.h"
#include "tool/run/per_thread.h"
#include "tool/run/pgo_use.h"
#include "tool/run/plugin/name.h"
#include "tool/run/rust/rustc_line.h"
#include "tool/run/supervise.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Build scripts are not what is being measured. Macros run only in the compiler, so they belong in
 * a coverage report but not in a PGO profile. It is the other way round with other people's crates,
 * whose lints cargo caps. */
static bool is_wanted(const struct list *line, enum mode mode)
{
    if (!is_hosted(line) || rustc_value(line, "--crate-name=build_script_"))
        return false;
    if (mode != ADD_COVERAGE)
        return !rustc_value(line, "--crate-type=proc-macro");
    return !rustc_value(line, "-C=instrument-coverage") &&
           (!rustc_value(line, "--cap-lints=") || *variable("CARGO_PRIMARY_PACKAGE"));
}

static bool names_our_library(const struct list *line)
{
    for (size_t i = 0; i < line->count; i++)
        if (starts_with(line->items[i], "-l=static") && ends_with(line->items[i], "=profile"))
            return true;
    return false;
}

/* Without an option, attributes in the source decide. */
static bool makes_only_a_program(const struct list *command, const struct list *line)
{
    bool named = false, other = false;
    for (size_t i = 0; i < line->count; i++)
        if (starts_with(line->items[i], "--crate-type=")) {
            named = true;
            other |= !equal(line->items[i], "--crate-type=bin");
        }
    if (rustc_value(line, "--test=") || named || list_has(line, "input=-"))
        return rustc_value(line, "--test=") || (named && !other);
    struct list question = {0};
    list_add_all(&question, command->items);
    list_add(&question, "--print=file-names");
    char *const answer = ask_program(question.items[0], question.items);
    other = strstr(answer, ".so\n") != NULL;
    free(answer);
    list_free(&question);
    return !other;
}

static void add_runtime(struct list *command, const struct list *line)
{
    char *const folder = installed_path("libprofile");
    /* As a native library, the archive comes before rustc's own runtime. */
    if (!names_our_library(line)) {
        list_add(command, "-Lnative=%s/rust", folder);
        list_add(command, "-lstatic=profile");
    }
    const char *const to_linker = calls_linker_itself(line) ? "-Clink-arg=" : "-Clink-arg=-Wl,";
    if (is_hosted(line) && !has_defaults(line)) {
        add_defaults(command, line, "-Clink-arg=", to_linker);
        if (wants_per_thread() && makes_only_a_program(command, line))
            add_per_thread(command, rustc_is_static(line), "-Clink-arg=", to_linker);
    }
    /* The archive is between two crates, so live mode needs the counters' last page filled. */
    list_add(command, "-Clink-arg=%s/page_end.o", folder);
    free(folder);
}

/* True if the crate gets the runtime. */
static bool add_flags(struct list *command, const struct list *line, bool compiles)
{
    const enum mode mode = current_mode();
    bool instrumented =
        rustc_has_codegen(line, "instrument-coverage") || rustc_value(line, "-C=profile-generate");
    if (!is_for_this_machine(line)) {
        if (instrumented)
            tell_run(KEPT_STOCK);
        return false;
    }
    const bool changes = !instrumented && mode != AS_IT_IS && is_wanted(line, mode);
    if (changes && mode == USE_PGO) {
        if (compiles && !has_happened(RUSTC_TOOK_PROFILE))
            try_profile_on_rustc(command->items[0], profile_to_use());
        if (compiles)
            tell_run(RUSTC_TOOK_PROFILE);
        list_add(command, "-Cprofile-use=%s", profile_to_use());
    } else if (changes && !rustc_value(line, "-C=profile-use")) {
        list_add(command, mode == ADD_PGO ? "-Cprofile-generate" : "-Cinstrument-coverage");
        instrumented = true;
    }
    if (instrumented && wants_per_thread())
        list_add(command, "-Cllvm-args=" ATOMIC_OPTION " " SINK_OPTION "=false");
    if (instrumented)
        add_runtime(command, line);
    if (compiles)
        tell_run(instrumented ? LINKED_OURS : SAW_PLAIN_BUILD);
    return instrumented;
}

/* Cargo rebuilds when this text changes at all. It also hashes the text's lines into every symbol,
 * and keeps a build for each hash. A PGO profile fits only a build with the same symbols, so for
 * all but coverage the lines stay, and only the last newline goes. */
static _Noreturn void describe_compiler(char *const *command)
{
    int ends[2]; /* the pipe has room for all of the answer */
    struct buffer answer = {0};
    if (pipe(ends) || !run_program(command, ends[1]) || close(ends[1]) ||
        read_descriptor(ends[0], &answer) || !answer.size)
        exit(EXIT_FAILURE);
    if (current_mode() == ADD_COVERAGE)
        printf("%slibprofile: coverage\n", (const char *)answer.data);
    else
        fwrite(answer.data, 1, answer.size - (answer.data[answer.size - 1] == '\n'), stdout);
    exit(EXIT_SUCCESS);
}

/* Cargo also rebuilds a crate when a variable that its list of dependencies names has changed. That
 * tells apart the modes in which the compiler describes itself alike. */
static void depend_on_mode(const struct list *line)
{
    const char *const folder = rustc_value(line, "--out-dir=");
    const char *const crate = rustc_value(line, "--crate-name=");
    const char *const extra = rustc_value(line, "-C=extra-filename=");
    if (!folder || !crate || !*variable("CARGO"))
        return;
    char *const path = text("%s/%s%s.d", folder, crate, extra ? extra : "");
    FILE *const file = is_regular(path) ? fopen(path, "ae") : NULL;
    if (file) {
        fprintf(file, "# env-dep:" BUILD_KEY "=%s\n", variable(BUILD_KEY));
        fclose(file);
    }
    free(path);
}

/* Attributes in the source may name the crate and its kinds, so rustc is asked. */
static struct list list_outputs(struct list *command, const struct list *line)
{
    struct list names = {0}, outputs = {0};
    char *const chosen = rustc_emits(line, "link");
    const char *const named = *chosen ? chosen : rustc_value(line, "-o=");
    const char *const folder = rustc_value(line, "--out-dir=");
    if (named) {
        list_add(&outputs, "%s", named);
    } else if (!list_has(line, "input=-")) {
        list_add(command, "--print=file-names");
        char *const answer = ask_program(command->items[0], command->items);
        list_add_split(&names, answer, "\n");
        free(answer);
    }
    for (size_t i = 0; i < names.count; i++)
        list_add(&outputs, "%s/%s", folder ? folder : ".", names.items[i]);
    list_free(&names);
    free(chosen);
    return outputs;
}

void act_as_rustc(char **words)
{
    const bool as_variable = *users_rustc() && equal(words[0], variable("RUSTC"));
    char *const rustc = as_variable ? text("%s", users_rustc()) : find_program("rustc");
    if (!rustc)
        fail("there is no rustc on PATH");
    /* A RUSTC that is a bare name must not lead back here. */
    char *const found = strchr(rustc, '/') ? NULL : find_program(rustc);
    struct list command = {0}, line = read_rustc_line(words + 1);
    list_add(&command, "%s", found ? found : rustc);
    free(found);
    free(rustc);
    list_add_all(&command, words + 1);
    hide_rustc_shim();
    if (!is_under_run() || !line.count)
        become(command.items);
    if (rustc_value(&line, "--version=") && rustc_value(&line, "--verbose="))
        describe_compiler(command.items);

    const bool compiles = rustc_value(&line, "input=") && !rustc_value(&line, "--print=");
    const bool has_runtime = add_flags(&command, &line, compiles);
    if (!compiles)
        become(command.items);
    run_tool(command.items);
    depend_on_mode(&line);
    if (has_runtime && rustc_links(&line)) {
        struct list outputs = list_outputs(&command, &line);
        const uint32_t release = llvm_release(command.items[0]);
        for (size_t i = 0; i < outputs.count; i++) {
            fill_in_defaults(outputs.items[i], release);
            fill_in_proof(outputs.items[i]);
        }
        list_free(&outputs);
    }
    list_free(&line);
    list_free(&command);
    exit(EXIT_SUCCESS);
}
