#include "tool/common/command.h"

#include "tool/binary/inspect.h"
#include "tool/common/files.h"
#include "tool/coverage/coverage.h"
#include "tool/render/render.h"
#include "tool/render/staging.h"
#include "tool/report/inputs.h"
#include "tool/report/profdata.h"

#include <stdlib.h>

static const struct syntax syntax = {
    "ho:",
    (const struct option[]){HELP_OPTION,
                            {"output", required_argument, NULL, 'o'},
                            {"exclude", required_argument, NULL, 'x'},
                            {"keep-unmatched", no_argument, NULL, 'k'},
                            {0}},
    "usage: libprofile report [-o REPORT] [--exclude REGEX]... [--keep-unmatched]\n"
    "                         DIR [BINARY | FOLDER]...\n"
    "\n"
    "Adds up the raw profiles in DIR, prints a coverage summary, and writes REPORT/coverage.lcov\n"
    "and REPORT/html/. It reports on the instrumented binaries, objects and archives that are\n"
    "named, or that are beneath a FOLDER; by default, beneath the current one. A FOLDER may hold\n"
    "more profiles. For PGO profiles it writes REPORT/pgo.profdata. Whatever is left out is "
    "named.\n"
    "\n"
    "  -o, --output REPORT   the folder to write; by default \"report\"\n"
    "  --exclude REGEX       leave out the source files that match\n"
    "  --keep-unmatched      count a profile whose binary is gone, by the names of its functions\n"
    "\n"
    "Only the .profdata files need an LLVM tool. To choose it, set LLVM_PROFDATA.\n"};

struct report {
    const char *folder;
    bool keep_unmatched;
    struct selection selection;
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

static struct coverage count_coverage(struct report *report)
{
    struct build *const build = &report->build;
    refuse_correlated(&report->sum);
    find_moved_sources(build, &report->inputs.folders);
    find_replaced_programs(build);
    const bool counted = add_profiles(build, &report->sum, report->keep_unmatched);
    name_programs_without_runtime(build);
    if (!counted)
        fail("no profile belongs to these binaries. Run the tests again, or name the binaries that "
             "they ran.");
    choose_functions(build);
    const struct coverage coverage = merge_by_location(build);
    if (!coverage.file_count)
        fail("%s", report->selection.exclusion_count
                       ? "--exclude leaves no file to report on. It is matched against whole paths."
                       : "the binaries have no source file to report on");
    return coverage;
}

static void report_coverage(struct report *report)
{
    static const char lcov[] = "coverage.lcov", profdata[] = "coverage.profdata";
    static const char *const parts[] = {PAGES_FOLDER, INDEX_PAGE, lcov, profdata};
    struct coverage coverage = count_coverage(report);
    begin_report(report->folder);
    write_coverage_profdata(&report->build, &report->sum, profdata);
    FILE *const file = begin_file(lcov);
    write_lcov(file, &coverage);
    end_file(file);
    write_pages(&coverage);
    end_report(parts, PRF_LENGTH(parts));
    write_summary(stdout, &coverage);
    printf("\nWrote %s/%s and %s/%s\n", report->folder, INDEX_PAGE, report->folder, lcov);
    free_coverage(&coverage);
}

static void make_report(struct report *report)
{
    const struct build *const build = &report->build;
    const bool is_pgo = report->unsummed.files.count || report->sum.variant & LIBPROFILE_VARIANT_IR;
    bool mapped = false;
    for (size_t i = 0; i < build->program_count; i++)
        mapped |= build->programs[i].mapped;
    if (!is_pgo && !build->program_count)
        fail("found no instrumented binary. Name the binaries, or the folder of the build, after "
             "the profiles.");
    if (!is_pgo && mapped) {
        report_coverage(report);
        return;
    }
    char *const indexed =
        write_pgo_profdata(build, &report->sum, &report->unsummed, report->folder);
    explain_pgo(is_pgo, indexed);
    free(indexed);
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
    struct report report = {
        .folder = "report", .build.selection = &report.selection, .sum.keeps_namesakes = true};
    for (int option; (option = next_option(count, words, &syntax)) != -1;)
        if (option == 'o')
            report.folder = optarg;
        else if (option == 'k')
            report.keep_unmatched = true;
        else if (!exclude_matches(&report.selection, optarg))
            misused(&syntax, text("--exclude takes a POSIX extended regular expression, such as "
                                  "'/tests/|_[0-9]+\\.h$', and \"%s\" is not one",
                                  optarg));
    if (optind == count)
        misused(&syntax, "name the folder of profiles");
    if (!*report.folder)
        misused(&syntax, "-o needs the name of a folder");

    report.inputs = find_inputs(&report.build, words + optind, (size_t)(count - optind));
    read_profiles(&report);
    make_report(&report);
    free_build(&report.build);
    free_selection(&report.selection);
    sum_free(&report.sum);
    list_free(&report.unsummed.files);
    list_free(&report.inputs.profiles);
    list_free(&report.inputs.folders);
    return EXIT_SUCCESS;
}
