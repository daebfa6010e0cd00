#include "tool/run/rust/doctests.h"

#include "tool/binary/excerpt.h"
#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/arguments.h"
#include "tool/run/defaults.h"
#include "tool/run/linked/spool.h"
#include "tool/run/rust/rustc_line.h"
#include "tool/run/shims.h"
#include "tool/run/supervise.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USERS_RUSTDOC "LIBPROFILE_RUN_RUSTDOC"
#define TESTS "LIBPROFILE_RUN_TESTS"
#define LINKER "LIBPROFILE_RUN_DOCTEST_LINKER"
#define LLVM_RELEASE "LIBPROFILE_RUN_DOCTEST_LLVM"

/* Returns its path. */
static char *make_shim(const char *folder, const char *prefix, const char *name)
{
    char *const program = realpath(THIS_PROGRAM, NULL);
    char *const shim = text("%s/%s%s", folder, prefix, name);
    if (!program || (symlink(program, shim) && errno != EEXIST))
        fail("cannot make %s: %s", shim, strerror(errno));
    free(program);
    return shim;
}

void engage_rustdoc(const char *scratch, const char *tests)
{
    if (!is_same_file(variable("RUSTDOC"), THIS_PROGRAM))
        set_variable(USERS_RUSTDOC, text("%s", variable("RUSTDOC")));
    char *const on_path = find_program("rustdoc");
    if (on_path || *variable(USERS_RUSTDOC))
        set_variable("RUSTDOC", make_shim(scratch, "", "rustdoc"));
    set_variable(TESTS, text("%s", tests));
    free(on_path);
}

static void add_features(struct list *words, const struct list *line)
{
    static const char feature[] = "--cfg=feature=\"";
    bool has_default = false;
    for (size_t i = 0; i < line->count; i++) {
        const char *const option = line->items[i];
        has_default |=
            starts_with(option, "--check-cfg=cfg(feature,") && strstr(option, "\"default\"");
        if (starts_with(option, feature))
            list_add(words, "--features=%.*s", (int)strcspn(option + strlen(feature), "\""),
                     option + strlen(feature));
    }
    if (has_default && !list_has(words, "--features=default"))
        list_add(words, "--no-default-features");
}

/* The command that runs these doctests again. */
static struct list cargo_command(const struct list *line)
{
    static const char argument[] = "--test-args=";
    struct list words = {0};
    list_add_split(&words, "cargo test --doc -p", " ");
    list_add(&words, "%s", variable("CARGO_PKG_NAME"));
    add_features(&words, line);
    if (rustc_value(line, argument))
        list_add(&words, "--");
    for (size_t i = 0; i < line->count; i++)
        if (starts_with(line->items[i], argument))
            list_add(&words, "%s", line->items[i] + strlen(argument));
    return words;
}

static bool write_words(FILE *file, const void *context)
{
    const struct list *const words = context;
    for (size_t i = 0; i < words->count; i++)
        fwrite(words->items[i], 1, strlen(words->items[i]) + 1, file);
    return !ferror(file);
}

/* A doctest's own command line names a program that is gone when `run` ends. */
static void name_tests(const char *scratch, const struct list *line)
{
    struct list name = {0}, command = cargo_command(line);
    char *const here = realpath(".", NULL);
    char *const path = text("%s/name-%ld", scratch, (long)getpid());
    list_add(&name, "%s", here ? here : "");
    list_add_all(&name, command.items);
    write_whole_file(path, write_words, &name);
    set_variable(PRF_TEST_NAME, path);
    free(here);
    list_free(&command);
    list_free(&name);
}

static void instrument(struct list *command, const struct list *line, const char *scratch)
{
    const char *const chosen = rustc_value(line, "-C=linker=");
    const char *const linker = chosen ? chosen : "cc";
    char *const shim = make_shim(scratch, DOCTEST_LINKER, base_name(linker));
    set_variable(LINKER, text("%s", linker));
    set_variable(LLVM_RELEASE, text("%u", llvm_release(command->items[0])));
    /* The library has its counters already, but not what a doctest instantiates or inlines. */
    list_add(command, "-Cinstrument-coverage");
    list_add(command, "-Clinker=%s", shim);
    if (*variable(TESTS) && *variable("CARGO_PKG_NAME"))
        name_tests(scratch, line);
    free(shim);
}

void act_as_rustdoc(char **words)
{
    struct list command = {0};
    const struct list line = read_rustc_line(words + 1);
    set_variable("RUSTDOC", text("%s", variable(USERS_RUSTDOC)));
    list_add(&command, "%s", *variable("RUSTDOC") ? variable("RUSTDOC") : "rustdoc");
    list_add_all(&command, words + 1);
    if (!is_under_run() || !rustc_value(&line, "--test=") || !is_for_this_machine(&line))
        become(command.items);
    if (is_hosted(&line) && !calls_linker_itself(&line))
        instrument(&command, &line, folder_of(words[0]));
    else
        say("doctests are not counted, as no C compiler links them with libc");
    become(command.items);
}

static struct list with_runtime(const struct list *line)
{
    struct list edited = {0};
    for (size_t i = 0; i < line->count; i++) {
        if (starts_with(base_name(line->items[i]), "libprofiler_builtins-"))
            add_installed(&edited, "libprofile.a");
        list_add(&edited, "%s", line->items[i]);
    }
    add_defaults(&edited, line, "", "-Wl,");
    add_installed(&edited, "libprofile/page_end.o");
    return edited;
}

static void keep_mapping(const char *program)
{
    const char *const folders[] = {profile_folder(), variable(TESTS)};
    struct prf_span bytes;
    const int error = map_file(program, &bytes);
    if (error)
        fail("%s: %s", program, strerror(error));
    struct excerpt excerpt = {read_binary(bytes), time_of_change(program)};
    for (size_t i = 0; has_mapping(&excerpt.binary) && i < PRF_LENGTH(folders); i++)
        if (*folders[i])
            save_excerpt(&excerpt, folders[i]);
    free_binary(&excerpt.binary);
    unmap_file(bytes);
}

void act_as_doctest_linker(char **words)
{
    struct list line = {0}, command = {0};
    const bool was_packed = expand_arguments(&line, words + 1);
    struct list edited = with_runtime(&line);
    list_add(&command, "%s", variable(LINKER));
    add_arguments(&command, &edited, was_packed);
    run_tool(command.items);
    for (size_t i = 1; i < line.count; i++)
        if (equal(line.items[i - 1], "-o")) {
            fill_in_defaults(line.items[i], (uint32_t)strtoul(variable(LLVM_RELEASE), NULL, 10));
            keep_mapping(line.items[i]);
        }
    list_free(&edited);
    list_free(&command);
    list_free(&line);
    exit(EXIT_SUCCESS);
}
