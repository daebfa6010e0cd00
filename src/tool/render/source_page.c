/* A file's text, with its counts. */
#include "tool/render/html.h"

#include <inttypes.h>
#include <stdlib.h>

/* The `next_` members go through the file's arrays as the lines go by. */
struct page {
    FILE *out;
    const struct file_coverage *file;
    struct source_text source;
    size_t next_line, next_branch, next_decision, next_missed;
    struct buffer styles; /* for each byte of the line, with MISSED or not */
    bool in_comment;
};

enum { MISSED = 4 };

/* Marks the code of a line that never ran, without the space around it. True if there is some. */
static bool mark_missed(struct page *page, uint32_t number, struct prf_span line)
{
    const struct file_coverage *const file = page->file;
    bool marked = false;
    while (page->next_missed < file->missed_count &&
           line_of(file->missed[page->next_missed].end) < number)
        page->next_missed++;
    for (size_t i = page->next_missed;
         i < file->missed_count && line_of(file->missed[i].start) <= number; i++) {
        const struct stretch stretch = file->missed[i];
        size_t start = line_of(stretch.start) < number ? 0 : (size_t)column_of(stretch.start) - 1;
        size_t end =
            prf_min(line.size,
                    line_of(stretch.end) > number ? line.size : (size_t)column_of(stretch.end) - 1);
        while (start < end && line.data[start] <= ' ')
            start++;
        while (start < end && line.data[end - 1] <= ' ')
            end--;
        marked |= start < end;
        while (start < end)
            page->styles.data[start++] |= MISSED;
    }
    return marked;
}

static void put_code(const struct page *page, struct prf_span line)
{
    static const char *const opening[] = {"", "<i>", "<q>", "<b>"};
    static const char *const closing[] = {"", "</i>", "</q>", "</b>"};
    const uint8_t *const styles = page->styles.data;
    for (size_t start = 0, end = 0; start < line.size; start = end) {
        const uint8_t style = styles[start];
        /* A character of several bytes is never split. */
        while (end < line.size && (styles[end] == style || (line.data[end] & 0xC0) == 0x80))
            end++;
        if (style & MISSED && !(start && styles[start - 1] & MISSED))
            fputs("<mark>", page->out);
        fputs(opening[style % MISSED], page->out);
        put_html(page->out, (struct prf_span){line.data + start, end - start});
        fputs(closing[style % MISSED], page->out);
        if (style & MISSED && !(end < line.size && styles[end] & MISSED))
            fputs("</mark>", page->out);
    }
}

/* At most six characters. */
static void put_count(FILE *out, uint64_t count)
{
    const char *unit = "kMGTPE";
    if (count < 100000) {
        fprintf(out, "<span>%" PRIu64 "</span>", count);
        return;
    }
    uint64_t tenths = count / 100;
    for (; tenths >= 10000; tenths /= 1000)
        unit++;
    fprintf(out, "<span title=%" PRIu64 ">%u.%u%c</span>", count, (unsigned)(tenths / 10),
            (unsigned)(tenths % 10), *unit);
}

static void put_line(struct page *page, uint32_t number)
{
    FILE *const out = page->out;
    const struct file_coverage *const file = page->file;
    const struct prf_span line = source_line(&page->source, number);
    const bool is_code =
        page->next_line < file->line_count && file->lines[page->next_line].line == number;
    const uint64_t count = is_code ? file->lines[page->next_line++].count : 0;
    page->styles.size = 0;
    find_styles(line, &page->in_comment, buffer_extend(&page->styles, line.size));
    const bool has_missed = count && mark_missed(page, number, line);
    const size_t first_branch = page->next_branch;
    const struct total outcomes = take_outcomes(file, &page->next_branch, number);

    fprintf(out, "<div id=L%u%s><a %shref=#L%u>%u</a>", number,
            !is_code                                      ? ""
            : !count                                      ? " class=missed"
            : has_missed || outcomes.hit < outcomes.found ? " class=partial"
                                                          : " class=covered",
            is_changed(file, number) ? "class=changed " : "", number, number);
    if (is_code)
        put_count(out, count);
    if (outcomes.found)
        fprintf(out, "<button>%zu/%zu</button>", outcomes.hit, outcomes.found);
    fputs("<code>", out);
    put_code(page, line);
    fputs("</code>", out);
    if (page->next_branch > first_branch)
        put_branches(out, &page->source, file->branches + first_branch,
                     page->next_branch - first_branch);
    while (page->next_decision < file->decision_count &&
           line_of(file->decisions[page->next_decision].site.start) <= number)
        put_decision(out, &page->source, &file->decisions[page->next_decision++]);
    fputs("</div>\n", out);
}

/* In sections, of which a browser lays out only those in sight. */
static void put_lines(struct page *page)
{
    enum { LINES_IN_SECTION = 200 };
    const struct file_coverage *const file = page->file;
    fputs("<div id=source class=panel><section>\n", page->out);
    for (uint32_t number = 0, shown = 0;
         number < page->source.line_count || page->next_line < file->line_count;) {
        /* Past the text, only the lines that have a count. */
        number = number < page->source.line_count ? number + 1 : file->lines[page->next_line].line;
        put_line(page, number);
        if (++shown % LINES_IN_SECTION == 0)
            fputs("</section><section>\n", page->out);
    }
    fputs("</section></div>\n", page->out);
}

static void put_functions(FILE *out, const struct file_coverage *file)
{
    if (!file->function_count)
        return;
    fprintf(
        out,
        "<details id=functions class=panel><summary>%zu function%s, %zu never called</summary>\n"
        "<table><thead><tr><th><button>Function</button><th><button>Line</button>"
        "<th><button>Calls</button></thead><tbody>\n",
        file->function_count, plural(file->function_count),
        file->function_count - file->totals[FUNCTIONS].hit);
    for (size_t i = 0; i < file->function_count; i++) {
        const uint32_t line = line_of(file->functions[i].start);
        const uint64_t calls = file->functions[i].count;
        fprintf(out, "<tr><th scope=row><a href=#L%u>", line);
        put_html_string(out, file->readable_names[i]);
        fprintf(out, "</a><td data-key=%u>%u<td data-key=%" PRIu64 ">", line, line, calls);
        if (calls)
            fprintf(out, "%" PRIu64 "\n", calls);
        else
            fputs("<strong>never</strong>\n", out);
    }
    fputs("</tbody></table></details>\n", out);
}

void write_source_page(FILE *out, const struct coverage *coverage, const struct file_coverage *file)
{
    const char *const name = file->name;
    struct page page = {.out = out, .file = file};
    const bool has_text = !file->missing && read_source_text(file->path, &page.source);
    begin_page(out, name, "");
    fputs("<header><h1><a href=\"../index.html\">Coverage</a> / ", out);
    put_html_string(out, name);
    fputs("</h1>\n<nav>", out);
    if (file->branch_count)
        fputs("<label><input type=checkbox id=all-branches> All branches <kbd>b</kbd></label>",
              out);
    fputs("<button id=previous hidden>Previous <kbd>p</kbd></button>"
          "<button id=next hidden>Next uncovered <kbd>n</kbd></button></nav></header>\n<main>\n",
          out);
    put_cards(out, coverage, file->totals);
    put_functions(out, file);
    if (!has_text)
        fputs("<p class=panel><strong>The text of this file was not found.</strong></p>\n", out);
    fputs("<p class=legend><span class=missed>never ran</span> <span class=partial>ran in "
          "part</span> <mark>code that never ran</mark>",
          out);
    fputs(file->changed_count ? " <span class=changed>changed</span></p>\n" : "</p>\n", out);
    put_lines(&page);
    fputs("</main>\n", out);
    end_page(out, "");
    free_source_text(&page.source);
    free(page.styles.data);
}
