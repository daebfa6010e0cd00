/* A summary for a pull request. GitHub takes 65,536 characters in a comment, so each list stops at
 * its own place in the file, and says how much it leaves out. */
#include "tool/render/render.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { END_OF_CHANGES = 30000, END_OF_UNREPORTED = 36000, END_OF_FILES = 58000 };
enum { LONGEST_NAME = 300, MOST_RANGES = 50 };

/* By number, as a backslash does not work everywhere in a table. */
static void put_markdown_character(FILE *out, const char *string, size_t at)
{
    const unsigned char letter = (unsigned char)string[at];
    const bool in_word =
        at && isalnum((unsigned char)string[at - 1]) && isalnum((unsigned char)string[at + 1]);
    const bool starts_link = at >= 3 && starts_with(string + at - 3, "www.");
    if (iscntrl(letter))
        fputs(REPLACEMENT_CHARACTER, out);
    else if (isalnum(letter) || (strchr("/.-+ ", letter) && !starts_link) ||
             (letter == '_' && in_word))
        putc(letter, out);
    else
        fprintf(out, "&#%d;", letter);
}

/* In <code>, GitHub takes nothing for a mention, an issue or an emoji. */
static void put_file_name(FILE *out, const char *before, const char *name)
{
    const size_t length = strlen(name), cut = length > LONGEST_NAME ? length - LONGEST_NAME : 0;
    fprintf(out, "%s<code>%s", before, cut ? "..." : "");
    put_utf8(out, name + cut, put_markdown_character);
    fputs("</code>", out);
}

static void put_heading(FILE *out, const struct coverage *coverage, const char *first)
{
    fprintf(out, "\n| %s |", first);
    for (enum measure measure = 0; measure < MEASURES; measure++)
        if (is_measured(coverage, measure))
            fprintf(out, " %s |", measure_titles[measure]);
    fputs("\n|---|", out);
    for (enum measure measure = 0; measure < MEASURES; measure++)
        if (is_measured(coverage, measure))
            fputs("--:|", out);
    putc('\n', out);
}

static void end_row(FILE *out, const struct coverage *coverage, const struct total *totals)
{
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        const struct total total = totals[measure];
        if (total.found)
            fprintf(out, " | %s (%zu/%zu)", percentage_of(total).text, total.hit, total.found);
        else if (is_measured(coverage, measure))
            fputs(" | -", out);
    }
    fputs(" |\n", out);
}

static void put_gate(FILE *out, const struct gate *gate)
{
    for (size_t i = 0; i < gate->count && ftell(out) < END_OF_CHANGES; i++) {
        const struct threshold *const threshold = &gate->thresholds[i];
        fprintf(out, "%s- %s: %s at least %.20s%%", i ? "" : "\n",
                threshold->passed ? "Passed" : "**Failed**", measure_keys[threshold->measure],
                threshold->percent);
        if (threshold->short_by)
            fprintf(out, "; cover %zu more", threshold->short_by);
        fputs(threshold->passed || threshold->short_by ? "\n" : "; nothing was measured\n", out);
    }
}

static void put_rest(FILE *out, size_t count)
{
    if (count)
        fprintf(out, "\nAnd %zu more file%s, which coverage.json lists.\n", count, plural(count));
}

static void put_missed_changes(FILE *out, const struct file_coverage *file)
{
    struct line_range range;
    put_file_name(out, "- ", file->name);
    for (size_t place = 0, shown = 0; next_missed_change(file, &place, &range); shown++) {
        if (shown == MOST_RANGES) {
            fputs(" and more", out);
            break;
        }
        fputs(shown ? ", " : ": ", out);
        put_range(out, range);
    }
    putc('\n', out);
}

static void put_change(FILE *out, const struct coverage *coverage)
{
    size_t rest = 0, shown = 0;
    putc('\n', out);
    put_change_sentence(out, coverage);
    fputs(missed_of(coverage->totals[CHANGED_LINES]) ? "\n\n" : "\n", out);
    for (size_t i = 0; i < coverage->file_count; i++) {
        if (!missed_of(coverage->files[i].totals[CHANGED_LINES]))
            continue;
        if (ftell(out) < END_OF_CHANGES)
            put_missed_changes(out, &coverage->files[i]);
        else
            rest++;
    }
    put_rest(out, rest);
    if (coverage->unreported.count)
        fputs("\n" UNREPORTED "\n\n", out);
    for (; shown < coverage->unreported.count && ftell(out) < END_OF_UNREPORTED; shown++) {
        put_file_name(out, "- ", coverage->unreported.items[shown]);
        putc('\n', out);
    }
    put_rest(out, coverage->unreported.count - shown);
}

static int by_need(const void *a, const void *b)
{
    const struct file_coverage *const one = *(const struct file_coverage *const *)a;
    const struct file_coverage *const other = *(const struct file_coverage *const *)b;
    int order = compare_numbers(other->totals[CHANGED_LINES].found != 0,
                                one->totals[CHANGED_LINES].found != 0);
    if (!order)
        order = compare_numbers(missed_of(other->totals[LINES]), missed_of(one->totals[LINES]));
    return order ? order : (one > other) - (one < other);
}

static void put_files(FILE *out, const struct coverage *coverage)
{
    const size_t count = coverage->file_count;
    const struct file_coverage **const files = allocate(count, sizeof *files);
    size_t shown = 0;
    for (size_t i = 0; i < count; i++)
        files[i] = &coverage->files[i];
    SORT(files, count, by_need);
    fprintf(out, "\n<details><summary>%zu file%s</summary>\n", count, plural(count));
    put_heading(out, coverage, "File");
    for (; shown < count && ftell(out) < END_OF_FILES; shown++) {
        put_file_name(out, "| ", files[shown]->name);
        end_row(out, coverage, files[shown]->totals);
    }
    put_rest(out, count - shown);
    fputs("\n</details>\n", out);
    free(files);
}

void write_markdown(FILE *out, const struct coverage *coverage)
{
    fputs("## Coverage\n", out);
    put_heading(out, coverage, "");
    fputs("| Total", out);
    end_row(out, coverage, coverage->totals);
    put_gate(out, &coverage->gate);
    put_marked_sentence(out, coverage, "\n", "\n");
    if (coverage->has_change)
        put_change(out, coverage);
    put_files(out, coverage);
}
