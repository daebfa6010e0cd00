/* A hunk is read by the counts in its header, so text in it is never taken for a header. */
#include "tool/changes/patch.h"

#include "tool/changes/diff_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_LINE = 100000000 };

struct reader {
    struct patch patch;
    struct prf_span rest;
    struct prf_span line; /* without its end; `data` is NULL after the last */
    size_t number;
    bool coloured;
};

static bool begins(struct prf_span line, const char *start)
{
    return line.data && line.size >= strlen(start) && !memcmp(line.data, start, strlen(start));
}

/* Takes `start` off the line, if it is there. */
static bool take(struct prf_span *line, const char *start)
{
    const bool found = begins(*line, start);
    if (found)
        *line = prf_span_from(*line, strlen(start));
    return found;
}

static struct prf_span without_colours(struct prf_span line)
{
    size_t size = 0;
    for (size_t i = 0; i < line.size; i++)
        if (begins(prf_span_from(line, i), "\033["))
            while (i < line.size && line.data[i] != 'm')
                i++;
        else
            line.data[size++] = line.data[i];
    return (struct prf_span){line.data, size};
}

static void advance(struct reader *reader)
{
    struct prf_span line = reader->rest.size ? reader->rest : (struct prf_span){0};
    const uint8_t *const end = line.size ? memchr(line.data, '\n', line.size) : NULL;
    if (end)
        line.size = (size_t)(end - line.data);
    if (line.data)
        reader->rest = prf_span_from(reader->rest, line.size + (end != NULL));
    reader->coloured |= begins(line, "\033[");
    if (reader->coloured)
        line = without_colours(line);
    while (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    reader->line = line;
    reader->number++;
}

static void refuse(struct reader *reader, const char *fault)
{
    if (!reader->patch.fault) {
        reader->patch.fault = fault;
        reader->patch.faulty_line = reader->number;
    }
    reader->rest = reader->line = (struct prf_span){0};
}

uint64_t hash_line(uint64_t digest, struct prf_span line)
{
    while (line.size && isspace(line.data[line.size - 1]))
        line.size--;
    return hash_bytes(digest, line);
}

static bool take_number(struct prf_span *line, uint32_t *number)
{
    size_t size = 0;
    for (*number = 0; size < line->size && isdigit(line->data[size]) && *number <= LAST_LINE;
         size++)
        *number = 10 * *number + (uint32_t)(line->data[size] - '0');
    *line = prf_span_from(*line, size);
    return size && *number <= LAST_LINE;
}

static bool take_range(struct prf_span *line, const char *sign, struct line_range *range)
{
    range->count = 1;
    if (!take(line, sign) || !take_number(line, &range->first) ||
        (take(line, ",") && !take_number(line, &range->count)))
        return false;
    range->first += !range->count; /* an empty range names the line before it */
    return range->first;
}

static bool is_in_word(uint8_t byte)
{
    return isalnum(byte) || byte == '_';
}

/* Whether the line may have a case of a switch, a handler or an arm of Rust's match. */
static bool may_have_label(struct prf_span line)
{
    uint8_t last = 0;
    for (size_t size; line.size && !begins(line, "//"); line = prf_span_from(line, size)) {
        for (size = 0; size < line.size && is_in_word(line.data[size]);)
            size++;
        struct prf_span word = {line.data, size};
        if (begins(line, "=>") || ((take(&word, "case") || take(&word, "catch")) && !word.size))
            return true;
        last = isspace(line.data[0]) ? last : line.data[0];
        size += !size;
    }
    return last == ':'; /* a default, or a case that a macro spells */
}

/* `left` is what remains of the hunk. */
static void note_line(struct file_diff *diff, const struct edit *left, enum side side,
                      struct prf_span line)
{
    struct edit *last = diff->edit_count ? &diff->edits[diff->edit_count - 1] : NULL;
    if (!last || last->lines[NEW].first + last->lines[NEW].count != left->lines[NEW].first) {
        last = APPEND(diff->edits, diff->edit_count);
        *last = (struct edit){.lines = {{left->lines[OLD].first, 0}, {left->lines[NEW].first, 0}}};
    }
    last->lines[side].count++;
    last->has_label |= may_have_label(line);
}

/* `left` is the end of the hunk before, and becomes that of this one. */
static void read_hunk(struct reader *reader, struct file_diff *diff, struct edit *left)
{
    const struct edit before = *left;
    struct line_range *const old = &left->lines[OLD], *const new = &left->lines[NEW];
    struct prf_span header = reader->line;
    if (!take_range(&header, "@@ -", old) || !take_range(&header, " +", new) ||
        !take(&header, " @@"))
        refuse(reader, "the header of this hunk is damaged");
    else if (old->first < before.lines[OLD].first || new->first < before.lines[NEW].first)
        refuse(reader, "this hunk is out of order");
    for (advance(reader); old->count || new->count || begins(reader->line, "\\"); advance(reader)) {
        /* An empty line is context that has lost its space. */
        const int sign = reader->line.size ? reader->line.data[0] : reader->line.data ? ' ' : 0;
        const bool in_old = sign == ' ' || sign == '-', in_new = sign == ' ' || sign == '+';
        if ((!in_old && !in_new && sign != '\\') || (in_old && !old->count) ||
            (in_new && !new->count)) {
            refuse(reader,
                   "the hunk has fewer lines than its header says; is the patch cut short?");
            return;
        }
        if (in_old != in_new)
            note_line(diff, left, in_new ? NEW : OLD, prf_span_from(reader->line, 1));
        if (sign == '+')
            diff->added_digest = hash_line(diff->added_digest, prf_span_from(reader->line, 1));
        *old = (struct line_range){old->first + in_old, old->count - in_old};
        *new = (struct line_range){new->first + in_new, new->count - in_new};
    }
    if (begins(reader->line, "+"))
        refuse(reader, "the hunk has more lines than its header says");
}

static void read_hunks(struct reader *reader, struct file_diff *diff)
{
    struct edit end = {0};
    while (begins(reader->line, "@@ ")) {
        read_hunk(reader, diff, &end);
        while (reader->line.data && !reader->line.size)
            advance(reader);
    }
}

/* Reads a "---" line, and a "+++" line if that follows. True if it does. */
static bool read_labels(struct reader *reader, struct prf_span labels[SIDES])
{
    labels[OLD] = reader->line;
    if (!take(&labels[OLD], "--- "))
        return false;
    advance(reader);
    labels[NEW] = reader->line;
    if (!take(&labels[NEW], "+++ "))
        return false;
    advance(reader);
    return true;
}

/* Of "index 1234567..89abcde 100644". Git shortens them to seven digits or more. */
static void read_blobs(struct file_diff *diff, struct prf_span line)
{
    enum { DIGITS = 7 };
    const uint8_t *const dots = memmem(line.data, line.size, "..", 2);
    const size_t second = dots ? (size_t)(dots - line.data) + 2 : 0;
    if (second < DIGITS || line.size - second < DIGITS)
        return;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct prf_span digits = {line.data + (side == NEW ? second : 0), DIGITS};
        diff->blob[side] = begins(digits, "0000000") ? 0 : hash_bytes(0, digits);
    }
}

static void rename_side(struct file_diff *diff, enum side side, char *name)
{
    free(diff->name[side]);
    diff->name[side] = name;
}

static void read_git_diff(struct reader *reader, struct file_diff *diff, struct prf_span names)
{
    struct prf_span labels[SIDES];
    name_by_git_header(diff, names);
    for (advance(reader);; advance(reader)) {
        struct prf_span line = reader->line;
        if (take(&line, "rename from "))
            rename_side(diff, OLD, unquoted(line));
        else if (take(&line, "rename to ") || take(&line, "copy to "))
            rename_side(diff, NEW, unquoted(line));
        else if (take(&line, "new file ") || take(&line, "copy from "))
            rename_side(diff, OLD, NULL);
        else if (take(&line, "deleted file "))
            rename_side(diff, NEW, NULL);
        else if (take(&line, "index "))
            read_blobs(diff, line);
        else if (!take(&line, "old mode ") && !take(&line, "new mode ") &&
                 !take(&line, "similarity ") && !take(&line, "dissimilarity "))
            break;
    }
    if (!read_labels(reader, labels))
        return;
    if (!diff->name[OLD] && !diff->name[NEW])
        name_by_labels(diff, labels);
    if (!begins(reader->line, "@@ "))
        refuse(reader, "a hunk should start here; is the patch cut short?");
    read_hunks(reader, diff);
}

static struct file_diff *add_diff(struct patch *patch)
{
    struct file_diff *const diff = APPEND(patch->diffs, patch->diff_count);
    *diff = (struct file_diff){0};
    return diff;
}

/* What diff and git print although no line has changed. */
static bool tells_of_no_lines(struct prf_span line)
{
    return begins(line, "Only in ") || begins(line, "Binary files ") ||
           begins(line, "Common subdirectories: ") || begins(line, "Submodule ") ||
           (begins(line, "From ") && span_contains(line, " Mon Sep 17 00:00:00 2001"));
}

static void note_omission(struct patch *patch, struct prf_span line)
{
    const bool is_binary = begins(line, "Binary files ") && span_contains(line, " differ");
    if (!is_binary && !begins(line, "Only in "))
        return;
    char *const words = unquoted(line);
    char *const start = text("%.*s", (int)(line.size - (is_binary ? strlen(" differ") : 0)), words);
    if (is_source_name(start))
        list_add(&patch->omissions, "the patch says \"%s\"", words);
    free(start);
    free(words);
}

struct patch parse_patch(struct prf_span text)
{
    struct reader reader = {.rest = text};
    bool has_words = false, is_known = false;
    if (begins(text, "\xFF\xFE") || begins(text, "\xFE\xFF"))
        refuse(&reader, "is in UTF-16. Save it as UTF-8, as \"git diff --output=FILE\" does.");
    take(&reader.rest, "\xEF\xBB\xBF");
    for (advance(&reader); reader.line.data;) {
        struct prf_span line = reader.line, labels[SIDES];
        has_words |= hash_line(0, line) != hash_line(0, (struct prf_span){0});
        is_known |= tells_of_no_lines(line);
        note_omission(&reader.patch, line);
        if (span_contains(line, "\r+++ ")) {
            refuse(&reader, "the lines of this patch end with CR alone. Save it with LF or CRLF.");
        } else if (take(&line, "diff --git ")) {
            read_git_diff(&reader, add_diff(&reader.patch), line);
        } else if (begins(line, "diff --cc ") || begins(line, "diff --combined ")) {
            refuse(&reader, "this is the combined diff of a merge. Compare with one parent, as "
                            "\"git diff HEAD^\" does.");
        } else if (begins(line, "@@ -")) {
            refuse(&reader, "this hunk follows neither another nor the names of its file");
        } else if (!begins(line, "--- ")) {
            advance(&reader);
        } else if (read_labels(&reader, labels) && begins(reader.line, "@@ ")) {
            struct file_diff *const diff = add_diff(&reader.patch);
            name_by_labels(diff, labels);
            read_hunks(&reader, diff);
        }
    }
    if (!reader.patch.fault && !reader.patch.diff_count && has_words && !is_known)
        reader.patch.fault = "is not a unified diff. Make one with \"git diff\" or \"diff -u\".";
    put_oldest_first(&reader.patch);
    return reader.patch;
}

void free_patch(struct patch *patch)
{
    for (size_t i = 0; i < patch->diff_count; i++) {
        free(patch->diffs[i].name[OLD]);
        free(patch->diffs[i].name[NEW]);
        free(patch->diffs[i].edits);
    }
    free(patch->diffs);
    list_free(&patch->omissions);
    *patch = (struct patch){0};
}
