#include "tool/common/command.h"

#include "tool/binary/inspect.h"
#include "tool/common/files.h"
#include "tool/coverage/coverage.h"
#include "tool/render/demangle.h"
#include "tool/render/render.h"
#include "tool/render/staging.h"
#include "tool/report/gate.h"
#include "tool/report/inputs.h"
#include "tool/report/options.h"
#include "tool/report/profdata.h"

#include <stdlib.h>

enum { GATE_MISSED = 3 };

struct report {
    struct report_options options;
    struct changes changes;
    struct inputs inputs;
    struct build build;
    struct sum sum;
    struct unsummed unsummed;
};

static void explain_pgo(bool is_pgo, const char *indexed)
{
    if (!is_pgo) {
        printf("Wrote %s\n  To optimise with it, compile with: -fprofile-instr-use=%s\n", indexed,
               indexed);
        say("no binary has a coverage mapping. For a coverage report, compile with "
            "-fcoverage-mapping too, and do not strip.");
        return;
    }
    printf("Wrote %s\nTo optimise with it, build again from clean:\n  libprofile run --pgo-use ",
           indexed);
    print_for_shell(indexed);
    printf(" -- COMMAND\nOr give the flag yourself:\n"
           "  clang  -fprofile-use=%s\n"
           "  rustc  -Cprofile-use=%s\n",
           indexed, indexed);
}

static void refuse_correlated(const struct sum *sum)
{
    for (size_t i = 0; i < sum->module_count; i++)
        if (sum->modules[i].identity.counter_count)
            fail("%s is a correlated profile, which does not say what its counters are for. Build "
                 "without -profile-correlate, or use llvm-profdata and llvm-cov.",
                 sum->modules[i].first_file);
}

static void name_programs_without_runtime(const struct build *build)
{
    struct list names = {0};
    for (const struct program *program = build->programs;
         program < build->programs + build->program_count; program++) {
        struct inspection found;
        if (program->linked && !program->ran && !program->replaced &&
            !inspect_file(program->path, &found) && has_counters(&found) && !found.other_format &&
            found.runtime == NO_RUNTIME)
            list_add(&names, "%s", program->path);
    }
    say_each(&names, " has no profile runtime, so it counts nothing; see \"libprofile check\"");
}

/* A mistyped path must not raise the total. */
static void check_includes(const struct coverage *coverage, const struct list *includes)
{
    for (size_t i = 0; i < includes->count; i++) {
        const char *const path = includes->items[i];
        size_t file = 0;
        while (file < coverage->file_count && !path_beneath(path, coverage->files[file].path))
            file++;
        if (file < coverage->file_count)
            continue;
        if (!time_of_change(path))
            fail("--include takes one file or folder, with no wildcard, and there is no %s", path);
        say("--include %s: the report has no file from there", path);
    }
}

static _Noreturn void fail_as_empty(const struct coverage *coverage,
                                    const struct selection *selection)
{
    fail("%s",
         coverage->marked_lines ? "exclusion markers leave no line to report on"
         : selection->exclusion_count
             ? "--exclude leaves no file to report on. It is matched against whole paths."
         : selection->includes.count
             ? "--include leaves no file to report on. If they were compiled elsewhere, add --map."
             : "the binaries have no source file to report on");
}

static int64_t time_of_newest(const struct list *paths)
{
    int64_t newest = 0;
    for (size_t i = 0; i < paths->count; i++) {
        const int64_t time = time_of_change(paths->items[i]);
        newest = time > newest ? time : newest;
    }
    return newest;
}

static struct coverage count_coverage(struct report *report)
{
    struct report_options *const options = &report->options;
    struct build *const build = &report->build;
    refuse_correlated(&report->sum);
    name_unused_rules(&options->selection.map);
    find_moved_sources(build, &report->inputs.folders);
    find_replaced_programs(build);
    const bool counted = add_profiles(build, &report->sum, options->keep_unmatched);
    name_programs_without_runtime(build);
    if (!counted)
        fail("no profile belongs to these binaries. Run the tests again, or name the binaries that "
             "they ran.");
    choose_functions(build);
    struct coverage coverage = merge_by_location(build);
    name_files(&coverage, options->root);
    check_includes(&coverage, &options->selection.includes);
    if (options->since || options->patch)
        mark_changes(&coverage, &report->changes, &options->selection);
    leave_out_marked(&coverage);
    if (!coverage.file_count)
        fail_as_empty(&coverage, &options->selection);
    find_readable_names(&coverage);
    judge(&options->gate, coverage.totals);
    coverage.gate = options->gate;
    coverage.time = time_of_newest(&report->inputs.profiles);
    return coverage;
}

static void write_report(const struct report *report, const struct coverage *coverage)
{
    static const struct {
        const char *name;
        void (*write)(FILE *out, const struct coverage *coverage);
    } formats[] = {{"coverage.lcov", write_lcov},
                   {"coverage.xml", write_cobertura},
                   {"coverage.json", write_json},
                   {"summary.md", write_markdown}};
    static char profdata[] = "coverage.profdata";
    const char *const folder = report->options.folder;
    struct list parts = {0};
    list_add_all(&parts, (char *[]){PAGES_FOLDER, INDEX_PAGE, profdata, NULL});
    begin_report(folder);
    write_coverage_profdata(&report->build, &report->sum, profdata);
    for (size_t i = 0; i < PRF_LENGTH(formats); i++) {
        FILE *const file = begin_file(formats[i].name);
        formats[i].write(file, coverage);
        end_file(file);
        list_add(&parts, "%s", formats[i].name);
    }
    write_pages(coverage);
    end_report((const char *const *)parts.items, parts.count);
    list_free(&parts);
    write_summary(stdout, coverage);
    printf("\nWrote %s/%s, and lcov, Cobertura, JSON and Markdown in %s\n", folder, INDEX_PAGE,
           folder);
}

static int report_coverage(struct report *report)
{
    struct coverage coverage = count_coverage(report);
    write_report(report, &coverage);
    const bool passed = announce(&coverage.gate, coverage.totals);
    free_coverage(&coverage);
    return passed ? EXIT_SUCCESS : GATE_MISSED;
}

static int make_report(struct report *report)
{
    const struct build *const build = &report->build;
    const bool is_pgo = report->unsummed.files.count || report->sum.variant & LIBPROFILE_VARIANT_IR;
    bool mapped = false;
    for (size_t i = 0; i < build->program_count; i++)
        mapped |= build->programs[i].mapped;
    if (!is_pgo && !build->program_count)
        fail("found no instrumented binary. Name the binaries, or the folder of the build, after "
             "the profiles.");
    if (!is_pgo && mapped)
        return report_coverage(report);
    if (report->options.gate.count || report->options.since || report->options.patch)
        fail("--fail-under, --since and --patch need coverage, and %s",
             is_pgo ? "these are profiles for PGO" : "no binary has a coverage mapping");
    char *const indexed =
        write_pgo_profdata(build, &report->sum, &report->unsummed, report->options.folder);
    explain_pgo(is_pgo, indexed);
    free(indexed);
    return EXIT_SUCCESS;
}

static void read_profiles(struct report *report)
{
    const struct sum *const sum = &report->sum;
    const struct list *const temporal = &report->unsummed.files;
    if (!gather(&report->sum, &report->inputs.profiles, &report->unsummed))
        fail(NOTHING_READ);
    if (!sum->module_count && !temporal->count)
        fail("the profiles have no counters: no instrumented code ran");
    if (sum->module_count && temporal->count && !(sum->variant & LIBPROFILE_VARIANT_IR))
        fail("%s has another kind of instrumentation (temporal PGO) than other profiles (%s). Keep "
             "each kind in a folder of its own.",
             temporal->items[0], variant_text(sum->variant));
}

int report_command(int count, char **words)
{
    struct report report = {.options = read_report_options(count, words),
                            .build.selection = &report.options.selection,
                            .sum.keeps_namesakes = true};
    if (report.options.since)
        report.changes = changes_since(report.options.root, report.options.since);
    if (report.options.patch)
        report.changes = changes_in_patch(report.options.root, report.options.patch);
    report.inputs = find_inputs(&report.build, words + optind, (size_t)(count - optind));
    read_profiles(&report);
    const int status = make_report(&report);
    free_build(&report.build);
    free_changes(&report.changes);
    free_report_options(&report.options);
    sum_free(&report.sum);
    list_free(&report.unsummed.files);
    list_free(&report.inputs.profiles);
    list_free(&report.inputs.folders);
    return status;
}
