/* Asking git what has changed. */
#include "tool/changes/git.h"

#include "tool/changes/patch.h"
#include "tool/common/files.h"
#include "tool/common/programs.h"

#include <stdlib.h>
#include <string.h>

#define UNSHALLOW                                                                                  \
    "This clone is shallow: run \"git fetch --unshallow origin "                                   \
    "'+refs/heads/*:refs/remotes/origin/*'\", "                                                    \
    "or check out with \"fetch-depth: 0\" on GitHub or \"GIT_DEPTH: 0\" on GitLab."

char *find_work_tree(const char *folder)
{
    char *const top = text("%s", folder);
    for (; *top; *strrchr(top, '/') = 0) {
        char *const mark = text("%s/.git", top);
        const bool found = time_of_change(mark);
        free(mark);
        if (found)
            return top;
    }
    free(top);
    return NULL;
}

/* What git says of a failure goes to stderr. */
static bool run_git(const char *top, char *const *arguments, struct buffer *output)
{
    struct list words = {0};
    list_add_all(&words, (char *[]){"git", "-C", (char *)top, NULL});
    list_add_all(&words, arguments);
    const bool succeeded = filter_through(words.items, (struct prf_span){0}, output);
    list_free(&words);
    return succeeded;
}

/* A new string: the first line of the answer, or NULL. */
static char *ask_git(const char *top, char *const *arguments)
{
    struct buffer answer = {0};
    const bool succeeded = run_git(top, arguments, &answer);
    const char *const lines = (const char *)answer.data;
    char *const line = succeeded ? text("%.*s", (int)strcspn(lines, "\n"), lines) : NULL;
    free(answer.data);
    return line;
}

/* A new string, or NULL. */
static char *find_commit(const char *top, const char *prefix, const char *revision)
{
    char *const name = text("%s%s^{commit}", prefix, revision);
    char *const commit = ask_git(top, (char *[]){"rev-parse", "--verify", "--quiet", name, NULL});
    free(name);
    return commit;
}

/* A new string. "main...HEAD" is how git itself spells "since main". */
static char *without_range(const char *revision)
{
    const char *const dots = strstr(revision, "..");
    const char *const end = dots ? dots + strspn(dots, ".") : "";
    if (*end && !equal(end, "HEAD"))
        fail("--since takes one revision, and compares it with the files as they are. For a range, "
             "check out its end.");
    return text("%.*s", (int)(dots ? (size_t)(dots - revision) : strlen(revision)), revision);
}

/* A new string. */
static char *find_merge_base(const char *top, const char *typed)
{
    char *const revision = without_range(typed);
    if (!*revision || *revision == '-' || *revision == '^')
        fail("--since takes a revision, such as origin/main, and \"%s\" is not one", typed);
    char *const shallow = ask_git(top, (char *[]){"rev-parse", "--is-shallow-repository", NULL});
    if (!shallow)
        fail("--since needs git, which cannot be run in %s. Or give the change with --patch.", top);
    const char *const cure = equal(shallow, "true") ? " " UNSHALLOW : "";
    char *const commit = find_commit(top, "", revision);
    if (!commit && find_commit(top, "origin/", revision))
        fail("git knows no revision \"%s\". Did you mean origin/%s?", revision, revision);
    if (!commit)
        fail("git knows no revision \"%s\".%s", revision, cure);
    char *const base = ask_git(top, (char *[]){"merge-base", commit, "HEAD", NULL});
    if (!base)
        fail("%s and HEAD have no commit in common.%s", revision, cure);
    free(commit);
    free(shallow);
    free(revision);
    return base;
}

static uint32_t count_lines(const char *path)
{
    struct prf_span bytes;
    uint32_t count = 0;
    map_file(path, &bytes);
    for (size_t i = 0; i < bytes.size; i++)
        count += bytes.data[i] == '\n' || i + 1 == bytes.size;
    unmap_file(bytes);
    return count;
}

static void add_untracked(struct changes *changes, const char *top)
{
    struct buffer names = {0};
    if (!run_git(top, (char *[]){"ls-files", "-z", "--others", "--exclude-standard", NULL}, &names))
        fail("git ls-files failed");
    for (const char *name = (const char *)names.data; *name; name += strlen(name) + 1) {
        if (!is_source_name(name))
            continue;
        struct changed_file file = {.path[NEW] = whole_path(top, name), .untracked = true};
        const uint32_t count = count_lines(file.path[NEW]);
        if (count)
            *APPEND(file.edits, file.edit_count) = (struct edit){.lines = {{1, 0}, {1, count}}};
        *APPEND(changes->files, changes->file_count) = file;
    }
    free(names.data);
}

struct changes changes_since(const char *root, const char *revision)
{
    char *const top = find_work_tree(root);
    if (!top)
        fail("--since needs a git work tree, and %s is in none. Name one with --root, or give the "
             "change with --patch.",
             root);
    char *const base = find_merge_base(top, revision);
    struct buffer output = {0};
    /* Each option overrides something that git's configuration or attributes can set. */
    if (!run_git(top,
                 (char *[]){"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--text",
                            "--unified=0", "--find-renames", "--submodule=diff", "--src-prefix=a/",
                            "--dst-prefix=b/", base, "--", NULL},
                 &output))
        fail("git diff failed");
    struct patch patch = parse_patch(buffer_span(&output));
    if (patch.fault)
        fail("cannot read what git diff printed, at line %zu: %s", patch.faulty_line, patch.fault);
    struct changes changes = apply_names(&patch, top);
    for (size_t i = 0; i < changes.file_count; i++)
        changes.files[i].unapplied = false; /* a filter may have changed what git shows */
    add_untracked(&changes, top);
    free_patch(&patch);
    free(output.data);
    free(base);
    free(top);
    return changes;
}
