#include "tool/common/command.h"

#include "tool/common/files.h"
#include "tool/common/inspect.h"
#include "tool/common/programs.h"
#include "tool/merge/gather.h"
#include "tool/report/tools.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct syntax syntax = {
    "ho:",
    (const struct option[]){HELP_OPTION,
                            {"output", required_argument, NULL, 'o'},
                            {"exclude", required_argument, NULL, 'x'},
                            {0}},
    "usage: libprofile report [-o REPORT] [--exclude REGEX]... DIR [BINARY | FOLDER]...\n"
    "\n"
    "Merges the raw profiles in DIR, prints a coverage summary, and writes REPORT/coverage.lcov\n"
    "and REPORT/html/. It reports on the instrumented binaries that are named, or that are\n"
    "beneath a FOLDER; by default, beneath the current one. For PGO profiles it writes\n"
    "REPORT/pgo.profdata. Damaged profiles are named and skipped.\n"
    "\n"
    "  -o, --output REPORT   the folder to write; by default \"report\"\n"
    "  --exclude REGEX       leave out the source files that match\n"
    "\n"
    "It finds an llvm-profdata and an llvm-cov that suit the compiler. To choose others, set\n"
    "LLVM_PROFDATA and LLVM_COV.\n"};

struct binary {
    char *path;
    bool named; /* by the user */
    struct timespec built;
    struct inspection found;
};

struct report {
    const char *folder;
    struct list exclusions; /* as llvm-cov's options */
    struct unsummed unsummed;
    struct binary *binaries;
    size_t binary_count, mapped_count;
};

static void add_binary(struct report *report, const char *path, bool named)
{
    struct inspection found;
    const char *const fault = inspect_file(path, &found);
    if (fault && named)
        fail("%s: %s. Name an instrumented binary, or a folder that has some.", path, fault);
    if (fault)
        say("%s: %s; skipped", path, fault);
    if (!has_counters(&found) && named)
        say("%s has no profile counters; skipped", path);
    struct stat status;
    char *const real = has_counters(&found) && !stat(path, &status) ? realpath(path, NULL) : NULL;
    if (!real)
        return;
    for (size_t i = 0; i < report->binary_count; i++)
        if (equal(report->binaries[i].path, real)) {
            free(real);
            return;
        }
    if (found.runtime == NO_RUNTIME && !found.other_format)
        say("%s has no profile runtime, so it counts nothing; see \"libprofile check\"", path);
    *APPEND(report->binaries, report->binary_count) =
        (struct binary){real, named, status.st_mtim, found};
    report->mapped_count += found.instrumentation == COVERAGE;
}

static void add_binaries(struct report *report, const char *path)
{
    if (!is_folder(path)) {
        add_binary(report, path, true);
        return;
    }
    struct list found = {0};
    find_files(&found, path, may_be_instrumented);
    for (size_t i = 0; i < found.count; i++)
        add_binary(report, found.items[i], false);
    if (!found.count && !equal(path, "."))
        say("%s holds no instrumented binary. Only the first folder is searched for profiles.",
            path);
    list_free(&found);
}

/* llvm-cov keeps the first mapping that it meets for a function, which must not be a stale one. */
static int newest_first(const void *a, const void *b)
{
    const struct timespec one = ((const struct binary *)a)->built;
    const struct timespec other = ((const struct binary *)b)->built;
    if (one.tv_sec != other.tv_sec)
        return one.tv_sec > other.tv_sec ? -1 : 1;
    return (one.tv_nsec < other.tv_nsec) - (one.tv_nsec > other.tv_nsec);
}

static struct tool_needs needs_of(const struct report *report, const struct sum *sum, bool coverage)
{
    /* Profiles can be in a version that is not their compiler's, so the binaries come first. */
    struct tool_needs needs = {.coverage = coverage};
    bool all_elf = true;
    for (size_t i = 0; i < report->binary_count; i++) {
        const struct inspection *const found = &report->binaries[i].found;
        all_elf &= !found->other_format;
        if (!found->versions || (found->instrumentation == COVERAGE) != coverage)
            continue;
        const struct prf_format *const format = prf_likeliest_format(found->versions);
        if (!needs.format || format->version > needs.format->version ||
            (format == needs.format && found->clang > needs.clang)) {
            needs.format = format;
            needs.clang = found->clang;
        }
    }
    /* What is not summed is not converted either. */
    const struct prf_format *const fixed = report->unsummed.format;
    if (fixed)
        return fixed == needs.format ? needs : (struct tool_needs){.format = fixed};
    /* Only an ELF binary tells us its compiler. */
    if (!needs.format || ((!coverage || !all_elf) && needs.format->version < sum->newest->version))
        needs = (struct tool_needs){.format = sum->newest, .coverage = coverage};
    return needs;
}

static void index_profiles(const struct report *report, const struct sum *sum,
                           const struct tools *tools, const char *folder, char *indexed)
{
    char *const raw = text("%s/" TEMPORARY_PREFIX "%ld", folder, (long)getpid());
    struct list line = {0};
    list_add_all(&line, (char *[]){tools->profdata, "merge", "-o", indexed, NULL});
    if (sum->module_count) {
        save_sum(sum, prf_format_of_llvm(tools->major), raw);
        list_add(&line, "%s", raw);
    }
    if (report->unsummed.files.count) {
        list_add(&line, "-failure-mode=all"); /* names a file that it cannot use, and goes on */
        list_add_all(&line, report->unsummed.files.items);
    }
    const bool indexed_it = run_program(line.items, STDOUT_FILENO);
    list_free(&line);
    unlink(raw);
    free(raw);
    if (!indexed_it)
        exit(EXIT_FAILURE);
}

/* Runs llvm-cov with `words` and then `inputs`. */
static bool run_cov(char *const *words, const struct list *inputs, int output)
{
    struct list line = {0};
    list_add_all(&line, words);
    list_add_all(&line, inputs->items);
    const bool succeeded = run_program(line.items, output);
    list_free(&line);
    return succeeded;
}

struct export {
    char *cov;
    const struct list *inputs;
};

static bool write_lcov(FILE *file, const void *context)
{
    const struct export *const export = context;
    const bool written = run_cov((char *[]){export->cov, "export", "-format=lcov", NULL},
                                 export->inputs, fileno(file));
    errno = 0;
    return written;
}

static bool render(const struct report *report, char *cov, const char *folder, const char *indexed)
{
    struct list inputs = {0};
    for (size_t i = 0; i < report->binary_count; i++)
        if (report->binaries[i].found.instrumentation == COVERAGE)
            list_add(&inputs, "%s%s", inputs.count ? "-object=" : "", report->binaries[i].path);
        else if (report->binaries[i].named)
            say("%s has no coverage mapping, and is left out; was it stripped?",
                report->binaries[i].path);
    list_add(&inputs, "-instr-profile=%s", indexed);
    /* Rust's standard library, whose macros expand in the program, comes without its sources. */
    list_add(&inputs, "-ignore-filename-regex=^/rustc/[0-9a-f]+/");
    list_add_all(&inputs, report->exclusions.items);

    char *const lcov = text("%s/coverage.lcov", folder);
    char *const old_pages = text("%s/html/coverage", folder);
    char *const html = text("-output-dir=%s/html", folder);
    write_whole_file(lcov, write_lcov, &(struct export){cov, &inputs});
    remove_tree(old_pages);
    const bool rendered =
        run_cov((char *[]){cov, "show", "-format=html", html, NULL}, &inputs, STDOUT_FILENO) &&
        run_cov((char *[]){cov, "report", NULL}, &inputs, STDOUT_FILENO);
    if (rendered)
        printf("\nWrote %s/html/index.html and %s/coverage.lcov\n", report->folder, report->folder);
    free(html);
    free(old_pages);
    free(lcov);
    list_free(&inputs);
    return rendered;
}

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

static bool make_report(const struct report *report, const struct sum *sum)
{
    const bool is_pgo = report->unsummed.files.count || sum->variant & LIBPROFILE_VARIANT_IR;
    if (!is_pgo && !report->binary_count)
        fail("found no instrumented binary. Name the binaries, or the folder of the build, after "
             "the profiles.");
    const bool coverage = !is_pgo && report->mapped_count;
    struct tools tools = find_tools(needs_of(report, sum, coverage));
    make_folder(report->folder);
    char *const folder = realpath(report->folder, NULL);
    if (!folder)
        fail("%s: %s", report->folder, strerror(errno));
    char *const indexed = text("%s/%s.profdata", folder, coverage ? "coverage" : "pgo");
    index_profiles(report, sum, &tools, folder, indexed);
    if (!coverage)
        explain_pgo(is_pgo, indexed);
    const bool made = !coverage || render(report, tools.cov, folder, indexed);
    free(indexed);
    free(folder);
    free_tools(&tools);
    return made;
}

/* llvm-cov takes a pattern that it cannot read, such as a glob, to match nothing. */
static void add_exclusion(struct report *report, const char *pattern)
{
    regex_t compiled;
    if (!*pattern || regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
        misused(&syntax, text("--exclude takes a regular expression, such as '/tests/|\\.h$', "
                              "and \"%s\" is not one",
                              pattern));
    regfree(&compiled);
    list_add(&report->exclusions, "-ignore-filename-regex=%s", pattern);
}

int report_command(int count, char **words)
{
    struct report report = {.folder = "report"};
    for (int option; (option = next_option(count, words, &syntax)) != -1;)
        if (option == 'o')
            report.folder = optarg;
        else
            add_exclusion(&report, optarg);
    if (optind == count)
        misused(&syntax, "name the folder of profiles");

    struct list files = {0};
    struct sum sum = {0};
    list_profiles(&files, words[optind]);
    /* A shell's glob names many profiles where the folder would stand. */
    for (int i = ++optind; i < count && !is_folder(words[i]) && is_raw_file(words[i]); i++)
        list_profiles(&files, words[optind++]);
    if (!gather(&sum, &files, &report.unsummed))
        fail(NOTHING_READ);
    if (!sum.module_count && !report.unsummed.files.count)
        fail("the profiles have no counters: no instrumented code ran");
    if (sum.module_count && report.unsummed.files.count && !(sum.variant & LIBPROFILE_VARIANT_IR))
        fail("%s has another kind of instrumentation (temporal PGO) than other profiles (%s). Keep "
             "each kind in a folder of its own.",
             report.unsummed.files.items[0], variant_text(sum.variant));

    for (int i = optind; i < count; i++)
        add_binaries(&report, words[i]);
    if (optind == count)
        add_binaries(&report, ".");
    if (report.binary_count)
        qsort(report.binaries, report.binary_count, sizeof *report.binaries, newest_first);

    const bool made = make_report(&report, &sum);
    for (size_t i = 0; i < report.binary_count; i++)
        free(report.binaries[i].path);
    free(report.binaries);
    list_free(&report.exclusions);
    list_free(&report.unsummed.files);
    list_free(&files);
    sum_free(&sum);
    return made ? EXIT_SUCCESS : EXIT_FAILURE;
}
