/* From the names in a patch to the files that are here. */
#include "tool/changes/git.h"
#include "tool/changes/patch.h"
#include "tool/common/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_ending(const char *path, const char *endings)
{
    const char *const dot = strrchr(base_name(path), '.');
    char *const word = text("%s ", dot ? dot : "-");
    const bool found = strstr(endings, word);
    free(word);
    return found;
}

bool is_unit_name(const char *path)
{
    return has_ending(path, ".c .cc .cpp .cxx .c++ .C .cppm .cu .m .mm .rs ");
}

bool is_source_name(const char *path)
{
    return is_unit_name(path) ||
           has_ending(path, ".h .hh .hpp .hxx .h++ .H .cuh .inc .inl .ipp .tcc .tpp .def ");
}

char *find_root(const char *named)
{
    char *const folder = realpath(named ? named : ".", NULL);
    if (!folder || !is_folder(folder))
        fail("%s%s: %s", named ? "--root " : "the current folder", named ? named : "",
             strerror(folder ? ENOTDIR : errno));
    char *const top = named ? NULL : find_work_tree(folder);
    if (!top)
        return folder;
    free(folder);
    return top;
}

/* A new string. Leaves off as little of the name as it must to find a file. */
static char *locate(const struct file_diff *diff, enum side side, const char *folder)
{
    const char *const name = diff->name[side];
    for (const char *rest = name;; rest += strcspn(rest, "/") + 1) {
        char *const path = whole_path(folder, rest);
        if (rest >= name + diff->tree_length || is_regular(path))
            return path;
        free(path);
    }
}

static bool is_applied(const struct file_diff *diff, const char *path)
{
    struct buffer bytes = {0};
    uint64_t digest = 0;
    const bool found = is_regular(path) && !read_file(path, &bytes);
    struct prf_span rest = buffer_span(&bytes);
    for (size_t i = 0, number = 1; i < diff->edit_count; i++) {
        const struct line_range added = diff->edits[i].lines[NEW];
        for (; rest.size && number < (size_t)added.first + added.count; number++) {
            const uint8_t *const end = memchr(rest.data, '\n', rest.size);
            const size_t size = end ? (size_t)(end - rest.data) + 1 : rest.size;
            if (number >= added.first)
                digest = hash_line(digest, (struct prf_span){rest.data, size});
            rest = prf_span_from(rest, size);
        }
    }
    free(bytes.data);
    return found && digest == diff->added_digest;
}

/* The file that an earlier diff has left at `path`, or NULL. */
static struct changed_file *left_at(const struct changes *changes, const char *path)
{
    for (size_t i = changes->file_count; i--;)
        if (changes->files[i].path[NEW] && equal(changes->files[i].path[NEW], path))
            return &changes->files[i];
    return NULL;
}

struct changes apply_names(const struct patch *patch, const char *folder)
{
    struct changes changes = {0};
    struct index made = {0};
    for (size_t i = 0; i < patch->diff_count; i++) {
        const struct file_diff *const diff = &patch->diffs[i];
        if (!diff->name[OLD] && !diff->name[NEW])
            continue;
        char *const old = diff->name[OLD] ? locate(diff, OLD, folder) : NULL;
        struct changed_file *file =
            old && index_find(&made, hash_string(old)) != NOWHERE ? left_at(&changes, old) : NULL;
        if (file) {
            free(old);
            free(file->path[NEW]);
        } else {
            file = APPEND(changes.files, changes.file_count);
            *file = (struct changed_file){.path[OLD] = old};
        }
        file->path[NEW] = diff->name[NEW] ? locate(diff, NEW, folder) : NULL;
        file->unapplied = file->path[NEW] && !is_applied(diff, file->path[NEW]);
        if (file->path[NEW])
            index_add(&made, hash_string(file->path[NEW]), i);
        add_later_edits(file, diff->edits, diff->edit_count);
    }
    index_free(&made);
    /* A series may add a file and delete it again. */
    size_t kept = 0;
    for (size_t i = 0; i < changes.file_count; i++)
        if (changes.files[i].path[OLD] || changes.files[i].path[NEW])
            changes.files[kept++] = changes.files[i];
        else
            free(changes.files[i].edits);
    changes.file_count = kept;
    return changes;
}

static size_t fitness(const struct changes *changes)
{
    size_t points = 0;
    for (size_t i = 0; i < changes->file_count; i++) {
        const struct changed_file *const file = &changes->files[i];
        points += (size_t)is_regular(file->path[file->path[NEW] ? NEW : OLD]) + !file->unapplied;
    }
    return points;
}

/* A patch does not say in which folder it was made. The likeliest come first. */
static struct list list_origins(const char *root)
{
    struct list folders = {0};
    char *const top = find_work_tree(root), *const here = find_root(".");
    list_add_all(&folders, (char *[]){top ? top : (char *)root, NULL});
    if (!list_has(&folders, here))
        list_add(&folders, "%s", here);
    for (size_t length = strlen(root); length > 1; length--) {
        char *const above = text("%.*s", (int)length, root);
        if ((!root[length] || root[length] == '/') && !list_has(&folders, above))
            list_add(&folders, "%s", above);
        free(above);
    }
    free(top);
    free(here);
    return folders;
}

static bool is_anything(struct prf_span start)
{
    (void)start;
    return true;
}

static struct patch read_patch(const char *path)
{
    struct buffer bytes = {0};
    const bool piped = equal(path, "-");
    const char *const name = piped ? "the patch on standard input" : path;
    const int error = piped ? read_descriptor(STDIN_FILENO, &bytes) : 0;
    const char *const cause = error   ? strerror(error)
                              : piped ? NULL
                                      : read_file_if(path, is_anything, &bytes);
    if (cause)
        fail("%s: %s", name, cause);
    const struct patch patch = parse_patch(buffer_span(&bytes));
    if (patch.faulty_line)
        fail("%s, line %zu: %s", name, patch.faulty_line, patch.fault);
    if (patch.fault)
        fail("%s %s", name, patch.fault);
    free(bytes.data);
    return patch;
}

struct changes changes_in_patch(const char *root, const char *path)
{
    struct patch patch = read_patch(path);
    struct list folders = list_origins(root);
    struct changes best = apply_names(&patch, folders.items[0]);
    for (size_t i = 1; i < folders.count; i++) {
        struct changes other = apply_names(&patch, folders.items[i]);
        if (fitness(&other) > fitness(&best)) {
            free_changes(&best);
            best = other;
        } else {
            free_changes(&other);
        }
    }
    list_free(&folders);
    free_patch(&patch);
    return best;
}

void free_changes(struct changes *changes)
{
    for (size_t i = 0; i < changes->file_count; i++) {
        free(changes->files[i].path[OLD]);
        free(changes->files[i].path[NEW]);
        free(changes->files[i].edits);
    }
    free(changes->files);
    *changes = (struct changes){0};
}
