#include "tool/tests/answer.h"

#include "tool/common/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_wanted(const char *path)
{
    return ends_with(path, TEST_ENDING) || ends_with(path, UNFINISHED_ENDING) || is_raw_file(path);
}

struct list find_tests(const char *folder)
{
    struct list all = {0}, files = {0};
    if (access(folder, F_OK))
        fail("%s: %s", folder, strerror(errno));
    if (!is_folder(folder))
        fail("%s is not a folder", folder);
    find_files(&all, folder, is_wanted);
    for (size_t i = 0; i < all.count; i++)
        if (ends_with(all.items[i], UNFINISHED_ENDING))
            say("tests may be missing: a run has not finished, was killed or could not write. Run "
                "them again, and remove %s",
                all.items[i]);
        else
            list_add(&files, "%s", all.items[i]);
    list_free(&all);
    if (!files.count)
        fail("%s holds no test's profile. Run the tests under \"libprofile run --coverage "
             "--per-test %s\".",
             folder, folder);
    return files;
}

/* What one file says. */
struct verdict {
    struct list commands;
    bool incomplete, out_of_date;
    bool reaches, reached; /* by the modules that are in the build, and by the others */
};

static struct verdict judge(const struct question *question, struct test_file *file)
{
    struct verdict verdict = {file->commands, .incomplete = file->incomplete};
    file->commands = (struct list){0};
    for (size_t i = 0; i < file->module_count; i++) {
        const bool is_old = is_out_of_date(question, &file->modules[i]);
        bool *const reaches = is_old ? &verdict.reached : &verdict.reaches;
        verdict.out_of_date |= is_old;
        *reaches = *reaches || module_reaches(question, file->modules[i]);
    }
    return verdict;
}

/* Replaces a raw profile with a test's file, whose command is the profile's path in `folder`. */
static void convert_checkpoint(const char *folder, const char *path, struct buffer *bytes)
{
    struct raw_file raw = raw_file_parse(buffer_span(bytes));
    struct buffer modules = {0};
    struct list name = {0};
    bool incomplete = raw.fault != NULL;
    for (size_t i = 0; i < raw.count; i++) {
        add_test_module(&modules, &raw.profiles[i]);
        incomplete |= identity_of(&raw.profiles[i]).counter_count != 0;
    }
    if (raw.fault)
        say("%s %s", path, raw.fault);
    size_t length = strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    path += length + strspn(path + length, "/");
    length = strlen(path) - (ends_with(path, ".profraw") ? strlen(".profraw") : 0);
    list_add(&name, "%.*s", (int)length, path);
    for (char *at = name.items[0]; (at = strchr(at, '\n'));)
        *at = ' ';
    const struct buffer converted = encode_test(&name, incomplete, buffer_span(&modules));
    raw_file_free(&raw);
    list_free(&name);
    free(modules.data);
    free(bytes->data);
    *bytes = converted;
}

static struct verdict judge_file(const struct question *question, const char *folder,
                                 const char *path, struct buffer *bytes)
{
    struct test_file file;
    const int error = read_file(path, bytes);
    if (error)
        fail("%s: %s", path, strerror(error));
    if (!ends_with(path, TEST_ENDING))
        convert_checkpoint(folder, path, bytes);
    /* Its name cannot be trusted either, so no answer would be whole. */
    if (!parse_test(buffer_span(bytes), &file))
        fail("%s is damaged, or is not a test's profile. Remove it, and run that test again.",
             path);
    const struct verdict verdict = judge(question, &file);
    free_test(&file);
    return verdict;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void print_once_each(struct list *names)
{
    SORT(names->items, names->count, by_name);
    for (size_t i = 0; i < names->count; i++)
        if (!*names->items[i] && !i)
            say("a program that is of no known test reaches these lines too. Link it under "
                "\"libprofile run\".");
        else if (!i || !equal(names->items[i], names->items[i - 1]))
            puts(names->items[i]);
    list_free(names);
}

void print_answer(const struct question *question, const char *folder, const struct list *files)
{
    struct verdict *const verdicts = allocate(files->count, sizeof *verdicts);
    struct buffer bytes = {0};
    struct index ran_again = {0};
    for (size_t i = 0; i < files->count; i++) {
        show_progress("Reading tests", i, files->count);
        verdicts[i] = judge_file(question, folder, files->items[i], &bytes);
        if (!verdicts[i].out_of_date && !verdicts[i].incomplete)
            index_add(&ran_again, hash_string(verdicts[i].commands.items[0]), i);
    }
    show_progress("Reading tests", files->count, files->count);

    struct list names = {0}, old = {0}, incomplete = {0};
    for (struct verdict *verdict = verdicts; verdict < verdicts + files->count; verdict++) {
        const char *const own = verdict->commands.items[0];
        const char *const shown = *own ? own : "an unknown test";
        const bool is_old =
            verdict->out_of_date && (!*own || index_find(&ran_again, hash_string(own)) == NOWHERE);
        if (is_old)
            list_add(&old, "%s", shown);
        if (verdict->incomplete)
            list_add(&incomplete, "%s", shown);
        if (verdict->reaches || verdict->incomplete || (is_old && verdict->reached))
            list_add_all(&names, verdict->commands.items);
        list_free(&verdict->commands);
    }
    say_each(&old, " ran a binary that is gone, was rebuilt or was not named; it is judged by the "
                   "names of its functions");
    say_each(&incomplete, " left no counts, or not all, so it may reach any line");
    print_once_each(&names);
    index_free(&ran_again);
    free(bytes.data);
    free(verdicts);
}
