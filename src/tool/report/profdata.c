#include "tool/report/profdata.h"

#include "tool/binary/inspect.h"
#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/render/staging.h"
#include "tool/report/tools.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Profiles can be in a version that is not their compiler's, so the binaries come first. */
static struct tool_needs needs_of(const struct build *build, const struct sum *sum, bool coverage)
{
    struct tool_needs needs = {.coverage = coverage};
    struct index seen = {0};
    bool all_elf = true;
    for (const struct program *program = build->programs;
         program < build->programs + build->program_count; program++) {
        struct inspection found;
        if (!program->linked || !program->has_counters || program->mapped != coverage ||
            program->replaced || !index_add_new(&seen, program->compilers_digest, 0) ||
            inspect_file(program->path, &found))
            continue;
        all_elf &= !found.other_format;
        const struct prf_format *const format =
            found.versions ? prf_likeliest_format(found.versions) : NULL;
        if (format && (!needs.format || format->version > needs.format->version ||
                       (format == needs.format && found.clang > needs.clang))) {
            needs.format = format;
            needs.clang = found.clang;
        }
    }
    index_free(&seen);
    /* Only an ELF binary tells us its compiler. */
    if (!needs.format ||
        (sum->newest && (!coverage || !all_elf) && needs.format->version < sum->newest->version))
        needs = (struct tool_needs){.format = sum->newest, .coverage = coverage};
    return needs;
}

/* Stages the sum, and gives the command that indexes it. */
static struct list prepare(const struct sum *sum, const struct tool *tool, char *indexed)
{
    struct list line = {0};
    /* Otherwise llvm-profdata asks those servers about each build id. */
    unsetenv("DEBUGINFOD_URLS");
    list_add_all(&line, (char *[]){tool->path, "merge", "-o", indexed, NULL});
    if (sum->module_count) {
        char *const raw = staged_path("sum.profraw");
        save_sum(sum, prf_format_of_llvm(tool->major), raw);
        list_add(&line, "%s", raw);
        free(raw);
    }
    return line;
}

void write_coverage_profdata(const struct build *build, const struct sum *sum, const char *name)
{
    const struct tool tool = find_profdata(needs_of(build, sum, true));
    if (tool.path && sum_converts_to(sum, prf_format_of_llvm(tool.major))) {
        char *const indexed = staged_path(name);
        struct list line = prepare(sum, &tool, indexed);
        /* Its warnings are of functions that share a name, which does our report no harm. */
        char *const said = ask_program(tool.path, line.items);
        if (!is_regular(indexed))
            say("%s is not written, as %s failed: %.*s", name, tool.path, (int)strcspn(said, "\n"),
                said);
        list_free(&line);
        free(said);
        free(indexed);
    }
    free(tool.path);
}

char *write_pgo_profdata(const struct build *build, const struct sum *sum,
                         const struct unsummed *unsummed, const char *folder)
{
    static const char *const name = "pgo.profdata";
    struct tool_needs needs = needs_of(build, sum, false);
    /* What is not summed is not converted either. */
    if (unsummed->format && unsummed->format != needs.format)
        needs = (struct tool_needs){.format = unsummed->format};
    const struct tool tool = find_profdata(needs);
    if (!tool.path)
        fail("found no llvm-profdata. Install LLVM %u's tools (for Rust: rustup component add "
             "llvm-tools), or name it in LLVM_PROFDATA.",
             needs.clang ? needs.clang : needs.format->first_llvm);
    begin_report(folder);
    char *const indexed = staged_path(name);
    struct list line = prepare(sum, &tool, indexed);
    if (unsummed->files.count) {
        list_add(&line, "-failure-mode=all"); /* names a file that it cannot use, and goes on */
        list_add_all(&line, unsummed->files.items);
    }
    if (!run_program(line.items, STDOUT_FILENO))
        exit(EXIT_FAILURE);
    end_report(&name, 1);
    char *const real = realpath(folder, NULL);
    char *const path = text("%s/%s", real ? real : folder, name);
    free(real);
    list_free(&line);
    free(indexed);
    free(tool.path);
    return path;
}
