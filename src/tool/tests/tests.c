#include "tool/common/command.h"

#include "tool/report/inputs.h"
#include "tool/report/options.h"
#include "tool/tests/answer.h"
#include "tool/tests/places.h"

#include <stdlib.h>
#include <unistd.h>

static const struct syntax syntax = {
    "h",
    (const struct option[]){HELP_OPTION,
                            {"since", required_argument, NULL, 's'},
                            {"patch", required_argument, NULL, 'p'},
                            {"root", required_argument, NULL, 'r'},
                            {"map", required_argument, NULL, 'm'},
                            {0}},
    "usage: libprofile tests FOLDER (FILE:LINE... | --since REV | --patch FILE) [BUILD]...\n"
    "\n"
    "Prints the tests that ran a line, one a line. FOLDER is that of \"libprofile run "
    "--per-test\",\n"
    "or holds checkpoints. BUILD is a binary, or a folder of them; by default the current one.\n"
    "LINE may be FIRST-LAST. Lines and files of which nothing is known are named on stderr.\n"
    "\n"
    "  --since REV    ask about all that has changed since the merge base with REV\n"
    "  --patch FILE   ask about the lines that a patch changes; - is standard input\n"
    "  --root DIR     the project's top, for those; by default the git work tree\n"
    "  --map OLD=NEW  what was compiled beneath OLD is now beneath NEW; may be repeated\n"};

struct request {
    const char *folder, *revision, *patch, *root;
    struct list places, binaries;
    struct selection selection;
};

static struct request read_request(int count, char **words)
{
    struct request request = {0};
    for (int option; (option = next_option(count, words, &syntax)) != -1;)
        if (option == 'r')
            request.root = optarg;
        else if (option == 'm')
            add_map(&request.selection.map, optarg, &syntax);
        else if (request.revision || request.patch)
            misused(&syntax, "give one --since or one --patch");
        else
            *(option == 's' ? &request.revision : &request.patch) = optarg;
    if (optind == count)
        misused(&syntax, "name the folder of the tests' profiles");
    request.folder = words[optind];
    for (int i = optind + 1; i < count; i++) {
        const bool exists = !access(words[i], F_OK);
        if (!exists && !is_place(words[i]))
            misused(&syntax, text("\"%s\" is not FILE:LINE, nor a binary or a folder", words[i]));
        list_add(exists ? &request.binaries : &request.places, "%s", words[i]);
    }
    if (!request.places.count && !request.revision && !request.patch)
        misused(&syntax, "name a line as FILE:LINE, or give --since or --patch");
    return request;
}

static struct changes read_changes(const struct request *request)
{
    if (!request->revision && !request->patch)
        return (struct changes){0};
    char *const root = find_root(request->root);
    const struct changes changes = request->revision ? changes_since(root, request->revision)
                                                     : changes_in_patch(root, request->patch);
    free(root);
    return changes;
}

/* Each function is given the oldest program that has it, which tells how old its text may be. */
static void load_build(struct build *build, const struct request *request)
{
    struct list folders = find_binaries(build, &request->binaries, request->folder);
    if (!build->function_count)
        fail("found no binary with a coverage mapping. Name the binaries, or the folder of the "
             "build, last.");
    name_unused_rules(&request->selection.map);
    find_moved_sources(build, &folders);
    find_replaced_programs(build);
    for (size_t i = 0; i < build->program_count; i++) {
        const struct program *const program = &build->programs[i];
        for (size_t n = 0; !program->replaced && n < program->member_count; n++) {
            size_t *const first = &build->functions[program->members[n].function].first_program;
            if (*first == NOWHERE || program->built < build->programs[*first].built)
                *first = i;
        }
    }
    list_free(&folders);
}

int tests_command(int count, char **words)
{
    struct request request = read_request(count, words);
    struct list files = find_tests(request.folder);
    struct changes changes = read_changes(&request);
    struct build build = {.selection = &request.selection};
    load_build(&build, &request);

    struct question question = new_question(&build);
    struct places places = {0};
    for (size_t i = 0; i < request.places.count; i++)
        add_place(&places, &question, request.places.items[i]);
    const bool names_unknown_file = places.has_unknown_file;
    add_changes(&places, &question, &changes);
    prepare_question(&question);
    const bool knows_a_line = name_unknown_lines(&places, &question);
    /* A change may well have no code, but a line that was typed is then a mistake. */
    const bool has_answer = knows_a_line || request.revision || request.patch;
    if (has_answer)
        print_answer(&question, request.folder, &files);

    free(places.each);
    free_question(&question);
    free_build(&build);
    free_changes(&changes);
    list_free(&files);
    free_selection(&request.selection);
    list_free(&request.places);
    list_free(&request.binaries);
    return has_answer && !names_unknown_file ? EXIT_SUCCESS : EXIT_FAILURE;
}
