/* The tree of folders and files. It is one table, so that its columns line up. */
#include "tool/render/html.h"

#include <stdlib.h>
#include <string.h>

static void begin_row(FILE *out, const char *kind, size_t depth)
{
    fprintf(out, "<tr class=%s data-depth=%zu><th scope=row>", kind, depth);
    while (depth--)
        fputs("<i></i>", out);
}

static void end_row(FILE *out, const struct coverage *coverage, const struct total *totals)
{
    const size_t missed = missed_of(totals[LINES]);
    fprintf(out, "</th><td data-key=%zu>%zu</td>", missed, missed);
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        const struct total total = totals[measure];
        if (!is_measured(coverage, measure))
            continue;
        if (!total.found) {
            fputs("<td><small>-</small></td>", out);
            continue;
        }
        fprintf(out, "<td data-key=%.9f><span>%s</span>", (double)total.hit / (double)total.found,
                percentage_of(total).text);
        put_bar(out, total);
        fprintf(out, "<small>%zu/%zu</small></td>", total.hit, total.found);
    }
    fputs("</tr>\n", out);
}

/* Of the file `first`, whose path has a folder that starts at `from`. Returns where that ends. A
 * folder that holds nothing but another shares its row. */
static size_t write_folder(FILE *out, const struct coverage *coverage, size_t first, size_t from,
                           size_t depth)
{
    const char *const path = coverage->files[first].name;
    size_t end = (size_t)(strchr(path + from + 1, '/') - path) + 1;
    struct total totals[MEASURES] = {{0}};
    const char *last = path;
    for (size_t i = first;
         i < coverage->file_count && strncmp(coverage->files[i].name, path, end) == 0; i++) {
        add_totals(totals, coverage->files[i].totals);
        last = coverage->files[i].name;
    }
    for (size_t i = end; path[i] && path[i] == last[i]; i++)
        end = path[i] == '/' ? i + 1 : end;
    begin_row(out, "folder", depth);
    fputs("<button aria-expanded=true>", out);
    put_html(out, (struct prf_span){(uint8_t *)path + from, end - from});
    fputs("</button>", out);
    end_row(out, coverage, totals);
    return end;
}

static void write_rows(FILE *out, const struct coverage *coverage)
{
    size_t *ends = NULL, depth = 0; /* of the open folders' paths */
    for (size_t i = 0; i < coverage->file_count; i++) {
        const struct file_coverage *const file = &coverage->files[i];
        while (depth && strncmp(file->name, file[-1].name, ends[depth - 1]) != 0)
            depth--;
        size_t from = depth ? ends[depth - 1] : 0;
        while (file->name[from] && strchr(file->name + from + 1, '/')) {
            from = write_folder(out, coverage, i, from, depth);
            *APPEND(ends, depth) = from;
        }
        char *const page = page_name(file);
        begin_row(out, "file", depth);
        fprintf(out, "<a href=\"coverage/%s\">", page);
        put_html_string(out, file->name + from);
        fputs("</a>", out);
        end_row(out, coverage, file->totals);
        free(page);
    }
    free(ends);
}

static void write_missed_changes(FILE *out, const struct file_coverage *file)
{
    char *const page = page_name(file);
    struct line_range range;
    fputs("<li><code>", out);
    put_html_string(out, file->name);
    fputs("</code>", out);
    for (size_t place = 0, shown = 0; next_missed_change(file, &place, &range); shown++) {
        fprintf(out, "%s <a href=\"coverage/%s#L%u\">", shown ? "," : ":", page, range.first);
        put_range(out, range);
        fputs("</a>", out);
    }
    fputs("</li>\n", out);
    free(page);
}

static void write_change(FILE *out, const struct coverage *coverage)
{
    fputs("<div id=change class=panel>", out);
    put_change_sentence(out, coverage);
    fputs("<ul>\n", out);
    for (size_t i = 0; i < coverage->file_count; i++)
        if (missed_of(coverage->files[i].totals[CHANGED_LINES]))
            write_missed_changes(out, &coverage->files[i]);
    if (coverage->unreported.count)
        fputs("</ul>" UNREPORTED "<ul>\n", out);
    for (size_t i = 0; i < coverage->unreported.count; i++) {
        fputs("<li><code>", out);
        put_html_string(out, coverage->unreported.items[i]);
        fputs("</code></li>\n", out);
    }
    fputs("</ul></div>\n", out);
}

void write_index_page(FILE *out, const struct coverage *coverage)
{
    begin_page(out, "Coverage", "coverage/");
    fprintf(out, "<main>\n<h1>Coverage</h1>\n<p class=root>%zu file%s, named from <code>",
            coverage->file_count, plural(coverage->file_count));
    put_html_string(out, coverage->root);
    fputs("</code>", out);
    put_marked_sentence(out, coverage, ". ", "");
    fputs("</p>\n", out);
    put_cards(out, coverage, coverage->totals);
    if (coverage->has_change)
        write_change(out, coverage);
    fputs("<input id=filter type=search placeholder=\"Filter files (press /)\" "
          "aria-label=\"Filter files\" hidden>\n"
          "<div class=panel><table id=tree>\n<thead><tr><th><button>Name</button></th>"
          "<th data-first=descending><button>Missed lines</button></th>",
          out);
    for (enum measure measure = 0; measure < MEASURES; measure++)
        if (is_measured(coverage, measure))
            fprintf(out, "<th><button>%s</button></th>", measure_titles[measure]);
    fputs("</tr></thead>\n<tbody>\n", out);
    write_rows(out, coverage);
    fputs("</tbody></table></div>\n</main>\n", out);
    end_page(out, "coverage/");
}
