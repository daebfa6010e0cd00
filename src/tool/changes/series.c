/* Several diffs of one file, each of which counts lines as the one before left them. */
#include "tool/changes/patch.h"

#include <stdlib.h>

/* Edits that lead to or from the version in the middle. */
struct step {
    const struct edit *edits;
    size_t count, next;
    enum side middle;
    int64_t shift; /* from a line of the middle version to the far one, after the edits so far */
};

static int64_t next_start(const struct step *step)
{
    return step->next < step->count ? step->edits[step->next].lines[step->middle].first : INT64_MAX;
}

/* Takes the edits that start by `*end`, moves that past them and notes their labels in `sum`. False
 * if there are none. */
static bool take_edits(struct step *step, int64_t *end, struct edit *sum)
{
    const size_t first = step->next;
    while (next_start(step) <= *end) {
        sum->has_label |= step->edits[step->next].has_label;
        const struct line_range *const lines = step->edits[step->next++].lines;
        const int64_t own_end = (int64_t)lines[step->middle].first + lines[step->middle].count;
        step->shift += (int64_t)lines[!step->middle].count - lines[step->middle].count;
        *end = own_end > *end ? own_end : *end;
    }
    return step->next > first;
}

/* Edits of the two steps that touch in the middle version become one. */
void add_later_edits(struct changed_file *file, const struct edit *edits, size_t count)
{
    struct edit *const earlier = file->edits;
    struct step steps[SIDES] = {{.edits = earlier, .count = file->edit_count, .middle = NEW},
                                {.edits = edits, .count = count, .middle = OLD}};
    file->edits = NULL;
    file->edit_count = 0;
    for (;;) {
        const int64_t start = next_start(&steps[next_start(&steps[NEW]) < next_start(&steps[OLD])]);
        if (start == INT64_MAX)
            break;
        const int64_t firsts[SIDES] = {start + steps[OLD].shift, start + steps[NEW].shift};
        int64_t end = start;
        struct edit edit = {0};
        while (take_edits(&steps[OLD], &end, &edit) || take_edits(&steps[NEW], &end, &edit))
            continue;
        for (enum side side = OLD; side < SIDES; side++)
            edit.lines[side] = (struct line_range){
                (uint32_t)firsts[side], (uint32_t)(end + steps[side].shift - firsts[side])};
        if (edit.lines[OLD].count || edit.lines[NEW].count)
            *APPEND(file->edits, file->edit_count) = edit;
    }
    free(earlier);
}

void put_oldest_first(struct patch *patch)
{
    struct index seen[SIDES] = {{0}};
    size_t links[SIDES] = {0}; /* how often that side of a diff is the other of one above it */
    for (size_t i = 0; i < patch->diff_count; i++) {
        const uint64_t *const blob = patch->diffs[i].blob;
        for (enum side side = OLD; side < SIDES; side++)
            links[side] += blob[side] && index_find(&seen[!side], blob[side]) != NOWHERE;
        for (enum side side = OLD; side < SIDES; side++)
            index_add(&seen[side], blob[side], i);
    }
    for (size_t i = 0; links[NEW] > links[OLD] && i < patch->diff_count / 2; i++) {
        const struct file_diff diff = patch->diffs[i];
        patch->diffs[i] = patch->diffs[patch->diff_count - 1 - i];
        patch->diffs[patch->diff_count - 1 - i] = diff;
    }
    index_free(&seen[OLD]);
    index_free(&seen[NEW]);
}
