/* Cobertura's XML, by its coverage-04.dtd. A folder is a package, and a file a class. It names no
 * DTD, as some readers would fetch that and others refuse it. */
#include "tool/render/render.h"

#include "tool/common/files.h"

#include <libprofile/libprofile.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void put_xml_character(FILE *out, const char *string, size_t at)
{
    if (strchr("<>&\"\t\n\r", string[at]))
        fprintf(out, "&#%d;", string[at]);
    else if (string[at] < ' ')
        fputs(REPLACEMENT_CHARACTER, out);
    else
        putc(string[at], out);
}

static void put_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    put_utf8(out, value, put_xml_character);
    putc('"', out);
}

/* Rounded down, so that only all is 1. */
static void put_rate(FILE *out, const char *name, struct total total)
{
    if (total.hit == total.found)
        fprintf(out, " %s=\"1\"", name);
    else
        fprintf(out, " %s=\"0.%06" PRIu64 "\"", name, UINT64_C(1000000) * total.hit / total.found);
}

static void put_rates(FILE *out, struct total lines, struct total branches)
{
    put_rate(out, "line-rate", lines);
    put_rate(out, "branch-rate", branches);
    fputs(" complexity=\"0\"", out);
}

/* A method has just its first line. Its place is its signature, which readers want to be unique. */
static void put_method(FILE *out, const struct function_coverage *function, const char *name)
{
    const struct total called = {function->count != 0, 1};
    fputs("<method", out);
    put_attribute(out, "name", name);
    fprintf(out, " signature=\"@%u.%u\"", line_of(function->start), column_of(function->start));
    put_rates(out, called, called);
    fprintf(out, "><lines><line number=\"%u\" hits=\"%" PRIu64 "\"/></lines></method>\n",
            line_of(function->start), function->count);
}

static void put_class(FILE *out, const struct file_coverage *file)
{
    fputs("<class", out);
    put_attribute(out, "name", file->name);
    put_attribute(out, "filename", file->name);
    put_rates(out, file->totals[LINES], file->totals[BRANCHES]);
    fputs(">\n<methods>\n", out);
    for (size_t i = 0; i < file->function_count; i++)
        put_method(out, &file->functions[i], file->readable_names[i]);
    fputs("</methods>\n<lines>\n", out);
    for (size_t i = 0, next_branch = 0; i < file->line_count; i++) {
        const struct line_coverage line = file->lines[i];
        const struct total outcomes = take_outcomes(file, &next_branch, line.line);
        fprintf(out, "<line number=\"%u\" hits=\"%" PRIu64 "\" branch=\"%s\"", line.line,
                line.count, outcomes.found ? "true" : "false");
        if (outcomes.found)
            fprintf(out, " condition-coverage=\"%zu%% (%zu/%zu)\"",
                    100 * outcomes.hit / outcomes.found, outcomes.hit, outcomes.found);
        fputs("/>\n", out);
    }
    fputs("</lines>\n</class>\n", out);
}

struct class {
    char *package;
    const struct file_coverage *file;
};

static int by_package(const void *a, const void *b)
{
    const struct class *const one = a, *const other = b;
    const int order = strcmp(one->package, other->package);
    return order ? order : (one->file > other->file) - (one->file < other->file);
}

static void put_packages(FILE *out, const struct coverage *coverage)
{
    const size_t count = coverage->file_count;
    struct class *const classes = allocate(count, sizeof *classes);
    for (size_t i = 0; i < count; i++)
        classes[i] = (struct class){folder_of(coverage->files[i].name), &coverage->files[i]};
    SORT(classes, count, by_package);
    for (size_t first = 0, end = 0; first < count;) {
        struct total totals[MEASURES] = {{0}};
        for (; end < count && equal(classes[end].package, classes[first].package); end++)
            add_totals(totals, classes[end].file->totals);
        fputs("<package", out);
        put_attribute(out, "name", classes[first].package);
        put_rates(out, totals[LINES], totals[BRANCHES]);
        fputs(">\n<classes>\n", out);
        for (; first < end; first++)
            put_class(out, classes[first].file);
        fputs("</classes>\n</package>\n", out);
    }
    for (size_t i = 0; i < count; i++)
        free(classes[i].package);
    free(classes);
}

void write_cobertura(FILE *out, const struct coverage *coverage)
{
    const struct total lines = coverage->totals[LINES], branches = coverage->totals[BRANCHES];
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage", out);
    put_rates(out, lines, branches);
    fprintf(out,
            " lines-covered=\"%zu\" lines-valid=\"%zu\" branches-covered=\"%zu\""
            " branches-valid=\"%zu\" version=\"libprofile " LIBPROFILE_VERSION "\""
            " timestamp=\"%" PRId64 "\">\n<sources><source>",
            lines.hit, lines.found, branches.hit, branches.found, coverage->time / 1000000);
    put_utf8(out, coverage->root, put_xml_character);
    fputs("</source></sources>\n<packages>\n", out);
    put_packages(out, coverage);
    fputs("</packages>\n</coverage>\n", out);
}
