#include "tool/render/render.h"

#include <ctype.h>
#include <string.h>

const char *const measure_titles[MEASURES] = {"Lines",    "Functions", "Regions",
                                              "Branches", "MC/DC",     "Changed lines"};
const char *const measure_keys[MEASURES] = {"lines",    "functions", "regions",
                                            "branches", "mcdc",      "diff"};

struct percentage percentage_of(struct total total)
{
    enum { ALL = 10000 };
    struct percentage percentage = {"-"};
    if (!total.found)
        return percentage;
    unsigned share = (unsigned)(((uint64_t)total.hit * ALL + total.found / 2) / total.found);
    share += total.hit && !share;
    share -= total.hit < total.found && share == ALL;
    snprintf(percentage.text, sizeof percentage.text, "%u.%02u%%", share / 100, share % 100);
    return percentage;
}

void put_name(FILE *out, const char *name)
{
    for (; *name; name++)
        putc(iscntrl((unsigned char)*name) ? '?' : *name, out);
}

void put_range(FILE *out, struct line_range range)
{
    fprintf(out, "%u", range.first);
    if (range.count > 1)
        fprintf(out, "-%u", range.first + range.count - 1);
}

void put_change_sentence(FILE *out, const struct coverage *coverage)
{
    const struct total total = coverage->totals[CHANGED_LINES];
    if (total.found)
        fprintf(out, "%zu of %zu changed line%s ran (%s).%s", total.hit, total.found,
                plural(total.found), percentage_of(total).text,
                missed_of(total) ? " Not covered:" : "");
    else
        fputs("No line of code in this report has changed.", out);
}

void put_marked_sentence(FILE *out, const struct coverage *coverage, const char *before,
                         const char *after)
{
    if (coverage->marked_lines)
        fprintf(out, "%sExclusion markers leave out %zu line%s.%s", before, coverage->marked_lines,
                plural(coverage->marked_lines), after);
}

/* In characters of UTF-8. */
static int width_of(const char *name)
{
    int width = 0;
    for (; *name; name++)
        width += (*name & 0xC0) != 0x80;
    return width;
}

static int room_for_counts(const struct coverage *coverage, enum measure measure)
{
    const int room = 2 * snprintf(NULL, 0, "%zu", coverage->totals[measure].found) + 1;
    const int for_title = width_of(measure_titles[measure]) - (int)strlen(" 100.00%");
    return room > for_title ? room : for_title;
}

static void write_row(FILE *out, const struct coverage *coverage, const char *name, int width,
                      const struct total *totals)
{
    put_name(out, name);
    fprintf(out, "%*s", width > width_of(name) ? width - width_of(name) : 0, "");
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        if (!is_measured(coverage, measure))
            continue;
        const int room = room_for_counts(coverage, measure);
        char counts[48];
        if (totals)
            snprintf(counts, sizeof counts, "%zu/%zu", totals[measure].hit, totals[measure].found);
        if (totals)
            fprintf(out, "   %*s %7s", room, counts, percentage_of(totals[measure]).text);
        else
            fprintf(out, "   %*s", room + (int)strlen(" 100.00%"), measure_titles[measure]);
    }
    putc('\n', out);
}

/* Of the folder that all paths start with, and its slash. */
static size_t common_length(const struct coverage *coverage)
{
    const char *const first = coverage->files[0].path;
    size_t length = strlen(first);
    for (size_t i = 0; i < coverage->file_count; i++)
        while (length &&
               (first[length - 1] != '/' || strncmp(first, coverage->files[i].path, length) != 0))
            length--;
    return length;
}

/* As FILE:LINE, which editors and terminals make a link of. */
static void write_change(FILE *out, const struct coverage *coverage)
{
    putc('\n', out);
    put_change_sentence(out, coverage);
    putc('\n', out);
    for (size_t i = 0; i < coverage->file_count; i++) {
        struct line_range range;
        for (size_t place = 0; next_missed_change(&coverage->files[i], &place, &range);) {
            fputs("  ", out);
            put_name(out, coverage->files[i].name);
            putc(':', out);
            put_range(out, range);
            putc('\n', out);
        }
    }
}

void write_summary(FILE *out, const struct coverage *coverage)
{
    enum { WIDEST = 60 }; /* one long name should not push every row off the screen */
    const size_t common = common_length(coverage);
    int width = width_of("TOTAL");
    for (size_t i = 0; i < coverage->file_count; i++) {
        const int own = width_of(coverage->files[i].path + common);
        width = own > width && own <= WIDEST ? own : width;
    }
    write_row(out, coverage, "File", width, NULL);
    for (size_t i = 0; i < coverage->file_count; i++)
        write_row(out, coverage, coverage->files[i].path + common, width,
                  coverage->files[i].totals);
    write_row(out, coverage, "TOTAL", width, coverage->totals);
    put_marked_sentence(out, coverage, "\n", "\n");
    if (coverage->has_change)
        write_change(out, coverage);
}
