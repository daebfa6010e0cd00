/* The lines of a change, in a report. */
#include "tool/coverage/coverage.h"

#include "tool/common/files.h"
#include "tool/common/index.h"
#include "tool/coverage/selection.h"

#include <stdlib.h>

static bool adds_lines(const struct changed_file *file)
{
    for (size_t i = 0; file->path[NEW] && i < file->edit_count; i++)
        if (file->edits[i].lines[NEW].count)
            return true;
    return false;
}

static int by_first_line(const void *a, const void *b)
{
    return compare_numbers(((const struct line_range *)a)->first,
                           ((const struct line_range *)b)->first);
}

static void add_ranges(struct file_coverage *file, const struct changed_file *change)
{
    for (size_t i = 0; i < change->edit_count; i++)
        if (change->edits[i].lines[NEW].count)
            *APPEND(file->changed, file->changed_count) = change->edits[i].lines[NEW];
    SORT(file->changed, file->changed_count, by_first_line);
}

void mark_changes(struct coverage *coverage, const struct changes *changes,
                  const struct selection *selection)
{
    struct index at_path = {0};
    struct list unapplied = {0}, absent = {0}, unreported = {0};
    bool any_is_here = false;
    coverage->has_change = true;
    for (size_t i = 0; i < coverage->file_count; i++)
        index_add(&at_path, hash_string(coverage->files[i].path), i);
    for (size_t i = 0; i < changes->file_count; i++) {
        const struct changed_file *const change = &changes->files[i];
        const char *const path = change->path[NEW];
        if (!adds_lines(change))
            continue;
        const char *const name = name_from(coverage->root, path);
        const size_t place = index_find(&at_path, hash_string(path));
        const bool is_wanted = is_selected(selection, path) && is_included(selection, path);
        any_is_here |= place != NOWHERE || is_regular(path);
        if (place != NOWHERE) {
            add_ranges(&coverage->files[place], change);
            if (change->unapplied && !coverage->files[place].missing)
                list_add(&unapplied, "%s", name);
        } else if (is_source_name(path) && !is_regular(path)) {
            list_add(&absent, "%s", name);
        } else if (is_wanted && is_unit_name(path) && !change->untracked) {
            /* An untracked one is as a rule a leftover, such as CMake's trial programs. */
            list_add(&unreported, "%s", name);
        }
    }
    if (absent.count && !any_is_here)
        fail("none of the files in the patch, such as %s, is in %s. Apply the patch, or name the "
             "project's top with --root.",
             absent.items[0], coverage->root);
    list_add_all(&coverage->unreported, absent.items);
    list_add_all(&coverage->unreported, unreported.items);
    say_each(&unapplied, " does not have the lines that the patch adds, so the wrong ones may be "
                         "taken as changed. Is the patch old, reversed or not applied?");
    say_each(&absent, " is in the patch but not here; its lines are not counted");
    say_each(&unreported,
             " has changed, but no binary has code from it; its lines are not counted");
    index_free(&at_path);
    count_totals(coverage);
}

static int against_range(const void *key, const void *element)
{
    const uint32_t line = *(const uint32_t *)key;
    const struct line_range *const range = element;
    return line < range->first ? -1 : line - range->first >= range->count;
}

bool is_changed(const struct file_coverage *file, uint32_t line)
{
    return file->changed_count &&
           bsearch(&line, file->changed, file->changed_count, sizeof *file->changed, against_range);
}

static bool is_missed_change(const struct file_coverage *file, size_t place)
{
    return !file->lines[place].count && is_changed(file, file->lines[place].line);
}

bool next_missed_change(const struct file_coverage *file, size_t *place, struct line_range *range)
{
    while (*place < file->line_count && !is_missed_change(file, *place))
        ++*place;
    if (*place == file->line_count)
        return false;
    range->first = file->lines[*place].line;
    while (*place < file->line_count && is_missed_change(file, *place))
        range->count = file->lines[(*place)++].line - range->first + 1;
    return true;
}
