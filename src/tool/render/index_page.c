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
    const size_t missed = totals[LINES].found - totals[LINES].hit;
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
    const char *const path = coverage->files[first].path;
    size_t end = (size_t)(strchr(path + from + 1, '/') - path) + 1;
    struct total totals[MEASURES] = {{0}};
    const char *last = path;
    for (size_t i = first;
         i < coverage->file_count && strncmp(coverage->files[i].path, path, end) == 0; i++) {
        add_totals(totals, coverage->files[i].totals);
        last = coverage->files[i].path;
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
        while (depth && strncmp(file->path, file[-1].path, ends[depth - 1]) != 0)
            depth--;
        size_t from = depth ? ends[depth - 1] : coverage->root_length;
        while (file->path[from] && strchr(file->path + from + 1, '/')) {
            from = write_folder(out, coverage, i, from, depth);
            *APPEND(ends, depth) = from;
        }
        char *const page = page_name(coverage, file);
        begin_row(out, "file", depth);
        fprintf(out, "<a href=\"coverage/%s\">", page);
        put_html_string(out, file->path + from);
        fputs("</a>", out);
        end_row(out, coverage, file->totals);
        free(page);
    }
    free(ends);
}

void write_index_page(FILE *out, const struct coverage *coverage)
{
    begin_page(out, "Coverage", "coverage/");
    fprintf(out, "<main>\n<h1>Coverage</h1>\n<p class=root>%zu file%s%s<code>",
            coverage->file_count, plural(coverage->file_count),
            coverage->root_length ? " in " : "");
    put_html(out, (struct prf_span){(uint8_t *)coverage->files[0].path, coverage->root_length});
    fputs("</code></p>\n", out);
    put_cards(out, coverage, coverage->totals);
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
