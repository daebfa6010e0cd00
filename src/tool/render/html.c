#include "tool/render/html.h"

#include "tool/common/files.h"
#include "tool/common/index.h"
#include "tool/render/staging.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void put_html(FILE *out, struct prf_span bytes)
{
    enum { CONTROL_PICTURES = 0x2400 };
    for (size_t i = 0; i < bytes.size; i++) {
        const uint8_t byte = bytes.data[i];
        if (byte == '<' || byte == '>' || byte == '&' || byte == '"')
            fputs(byte == '<'   ? "&lt;"
                  : byte == '>' ? "&gt;"
                  : byte == '&' ? "&amp;"
                                : "&quot;",
                  out);
        else if (byte < ' ' && byte != '\t')
            fprintf(out, "&#%d;", CONTROL_PICTURES + byte);
        else
            putc_unlocked(byte, out);
    }
}

void put_html_string(FILE *out, const char *string)
{
    put_html(out, (struct prf_span){(uint8_t *)string, strlen(string)});
}

void begin_page(FILE *out, const char *title, const char *folder)
{
    fputs("<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
          "<link rel=icon href=\"data:,\">\n<title>",
          out);
    put_html_string(out, title);
    fprintf(out, "</title>\n<link rel=stylesheet href=\"%sstyle.css\">\n", folder);
}

void end_page(FILE *out, const char *folder)
{
    fprintf(out, "<script src=\"%sscript.js\"></script>\n</html>\n", folder);
}

/* A <progress> needs no inline style, which CI servers forbid in the pages that they serve. */
void put_bar(FILE *out, struct total total)
{
    const uint64_t percent = total.found ? 100 * (uint64_t)total.hit / total.found : 0;
    if (total.found)
        fprintf(out, "<progress class=%s max=%zu value=%zu></progress>",
                percent >= 80   ? "high"
                : percent >= 50 ? "middle"
                                : "low",
                total.found, total.hit);
}

void put_cards(FILE *out, const struct coverage *coverage, const struct total *totals)
{
    fputs("<dl class=cards>\n", out);
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        if (!is_measured(coverage, measure))
            continue;
        fprintf(out, "<div><dt>%s</dt><dd><b>%s</b> <small>%zu/%zu</small>",
                measure_titles[measure], percentage_of(totals[measure]).text, totals[measure].hit,
                totals[measure].found);
        put_bar(out, totals[measure]);
        fputs("</dd></div>\n", out);
    }
    fputs("</dl>\n", out);
}

char *page_name(const struct file_coverage *file)
{
    char *const name = text("%.100s.%016" PRIx64 ".html", base_name(file->path),
                            hash_word(hash_string(file->name), file->missing));
    /* A first dot would hide the page from the tools that upload a CI job's files. */
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == name || !strchr(".-", *at)))
            *at = '_';
    return name;
}

static void write_asset(const char *name, const unsigned char *contents)
{
    FILE *const out = begin_file(name);
    fputs((const char *)contents, out);
    end_file(out);
}

void write_pages(const struct coverage *coverage)
{
    write_asset(PAGES_FOLDER "/style.css", page_style);
    write_asset(PAGES_FOLDER "/script.js", page_script);
    FILE *out = begin_file(INDEX_PAGE);
    write_index_page(out, coverage);
    end_file(out);
    for (size_t i = 0; i < coverage->file_count; i++) {
        const struct file_coverage *const file = &coverage->files[i];
        char *const name = page_name(file);
        char *const path = text(PAGES_FOLDER "/%s", name);
        show_progress("Writing pages", i, coverage->file_count);
        out = begin_file(path);
        write_source_page(out, coverage, file);
        end_file(out);
        free(path);
        free(name);
    }
    show_progress("Writing pages", coverage->file_count, coverage->file_count);
}
