#include "tool/report/options.h"

#include "tool/common/files.h"
#include "tool/report/gate.h"

#include <stdlib.h>
#include <string.h>

static const struct syntax syntax = {
    "ho:",
    (const struct option[]){HELP_OPTION,
                            {"output", required_argument, NULL, 'o'},
                            {"root", required_argument, NULL, 'r'},
                            {"include", required_argument, NULL, 'i'},
                            {"exclude", required_argument, NULL, 'x'},
                            {"map", required_argument, NULL, 'm'},
                            {"since", required_argument, NULL, 's'},
                            {"patch", required_argument, NULL, 'p'},
                            {"fail-under", required_argument, NULL, 'f'},
                            {"keep-unmatched", no_argument, NULL, 'k'},
                            {0}},
    "usage: libprofile report [OPTION]... DIR [BINARY | FOLDER]...\n"
    "\n"
    "Adds up the raw profiles in DIR, prints a coverage summary, and writes html/, coverage.lcov,\n"
    "coverage.xml, coverage.json and summary.md in REPORT. It reports on the instrumented "
    "binaries,\n"
    "objects and archives that are named, or that are beneath a FOLDER; by default, beneath the\n"
    "current one. A FOLDER may hold more profiles. For PGO profiles it writes "
    "REPORT/pgo.profdata.\n"
    "Whatever is left out is named.\n"
    "\n"
    "  -o, --output REPORT   the folder to write; by default \"report\"\n"
    "  --root DIR            the project's top; by default the git work tree, else this folder\n"
    "  --include PATH        only the source files beneath it; may be repeated\n"
    "  --exclude REGEX       leave out the source files that match; may be repeated\n"
    "  --map OLD=NEW         what was compiled beneath OLD is now beneath NEW; may be repeated\n"
    "  --since REV           also report the lines changed since the merge base with REV\n"
    "  --patch FILE          also report the lines that a patch adds; - is standard input\n"
    "  --fail-under LIMITS   exit with 3 below these percentages, as in 80 or lines=80,diff=90;\n"
    "                        also functions, regions, branches and mcdc\n"
    "  --keep-unmatched      count a profile whose binary is gone, by the names of its functions\n"
    "\n"
    "Only the .profdata files need an LLVM tool. To choose it, set LLVM_PROFDATA.\n"};

/* A new string. A shell leaves the "~" in "--map /src=~/src". */
static char *typed_path(const char *folder, const char *path)
{
    const char *const in_home = path_beneath("~", path);
    return in_home && *variable("HOME") == '/' ? whole_path(variable("HOME"), in_home)
                                               : whole_path(folder, path);
}

void add_map(struct path_map *map, const char *typed, const struct syntax *command)
{
    const char *const sign = strchr(typed, '=');
    if (!sign)
        misused(command, text("--map takes OLD=NEW, as in /src=., and not \"%s\"", typed));
    char *const old = text("%.*s", (int)(sign - typed), typed);
    char *const here = find_root(".");
    char *const new = typed_path(here, sign + 1);
    if (!time_of_change(new))
        misused(command, text("--map %s: there is no %s. The path on this machine comes second.",
                              typed, new));
    add_path_rule(map, old, new);
    free(old);
    free(here);
    free(new);
}

/* From the current folder, or else from the root. */
static void add_include(struct report_options *options, const char *here, const char *typed)
{
    char *const near = typed_path(here, typed), *const far = typed_path(options->root, typed);
    list_add(&options->selection.includes, "%s", time_of_change(near) ? near : far);
    free(near);
    free(far);
}

static void check_together(const struct report_options *options)
{
    for (size_t i = 0; i < options->gate.count; i++)
        if (options->gate.thresholds[i].measure == CHANGED_LINES && !options->since &&
            !options->patch)
            misused(&syntax, "--fail-under diff needs a change: add --since REV or --patch FILE");
}

static const char *filled(const char *option)
{
    if (!*optarg)
        misused(&syntax, text("the word after %s is empty", option));
    return optarg;
}

struct report_options read_report_options(int count, char **words)
{
    struct report_options options = {.folder = "report"};
    struct list includes = {0};
    char *const here = find_root("."), *root = NULL;
    for (int option; (option = next_option(count, words, &syntax)) != -1;) {
        const char *mistake = NULL;
        if ((option == 's' || option == 'p') && (options.since || options.patch))
            mistake = "give one --since or one --patch. For several patches: cat *.patch | "
                      "libprofile report --patch -";
        else if (option == 's')
            options.since = filled("--since");
        else if (option == 'p')
            options.patch = filled("--patch");
        else if (option == 'o')
            options.folder = optarg;
        else if (option == 'k')
            options.keep_unmatched = true;
        else if (option == 'r')
            root = (char *)filled("--root");
        else if (option == 'i')
            list_add(&includes, "%s", filled("--include"));
        else if (option == 'm')
            add_map(&options.selection.map, optarg, &syntax);
        else if (option == 'f')
            mistake = add_thresholds(&options.gate, optarg);
        else if (!exclude_matches(&options.selection, optarg))
            mistake = text("--exclude takes a POSIX extended regular expression, such as "
                           "'/tests/|_[0-9]+\\.h$', and \"%s\" is not one",
                           optarg);
        if (mistake)
            misused(&syntax, mistake);
    }
    if (optind == count)
        misused(&syntax, "name the folder of profiles");
    check_together(&options);
    root = root ? typed_path(here, root) : NULL;
    options.root = find_root(root);
    for (size_t i = 0; i < includes.count; i++)
        add_include(&options, here, includes.items[i]);
    list_free(&includes);
    free(root);
    free(here);
    return options;
}

void free_report_options(struct report_options *options)
{
    free(options->root);
    free_selection(&options->selection);
    free_gate(&options->gate);
}
