/* Our own format. docs/report.md describes it; a change to the meaning of a key needs a new
 * version. */
#include "tool/render/render.h"

#include <inttypes.h>

static void put_json_character(FILE *out, const char *string, size_t at)
{
    const char letter = string[at];
    if (letter < ' ')
        fprintf(out, "\\u%04x", (unsigned)letter);
    else
        fprintf(out, letter == '"' || letter == '\\' ? "\\%c" : "%c", letter);
}

static void put_string(FILE *out, const char *before, const char *string)
{
    fprintf(out, "%s\"", before);
    put_utf8(out, string, put_json_character);
    putc('"', out);
}

static const char *comma(size_t place)
{
    return place ? "," : "";
}

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

static void put_totals(FILE *out, const struct coverage *coverage, const struct total *totals)
{
    fputs(",\n\"totals\":{", out);
    for (enum measure measure = 0; measure < MEASURES; measure++)
        if (measure != CHANGED_LINES || coverage->has_change)
            fprintf(out, "%s\"%s\":{\"covered\":%zu,\"total\":%zu}", comma(measure),
                    measure_keys[measure], totals[measure].hit, totals[measure].found);
    putc('}', out);
}

static void begin_item(FILE *out, size_t place, position start)
{
    fprintf(out, "%s{\"line\":%u,\"column\":%u", comma(place), line_of(start), column_of(start));
}

static void put_functions(FILE *out, const struct file_coverage *file)
{
    fputs(",\n\"functions\":[", out);
    for (size_t i = 0; i < file->function_count; i++) {
        begin_item(out, i, file->functions[i].start);
        put_string(out, ",\"name\":", file->readable_names[i]);
        put_string(out, ",\"symbol\":", file->functions[i].name);
        fprintf(out, ",\"count\":%" PRIu64 "}", file->functions[i].count);
    }
    putc(']', out);
}

static void put_branches(FILE *out, const struct file_coverage *file)
{
    fputs(",\n\"branches\":[", out);
    for (size_t i = 0; i < file->branch_count; i++) {
        const struct branch_coverage *const branch = &file->branches[i];
        begin_item(out, i, branch->site.start);
        for (size_t side = 0; side < 2; side++)
            if (branch->possible[!side])
                fprintf(out, ",\"%s\":%" PRIu64, boolean(!side), branch->count[!side]);
            else
                fprintf(out, ",\"%s\":null", boolean(!side));
        putc('}', out);
    }
    putc(']', out);
}

static void put_decisions(FILE *out, const struct file_coverage *file)
{
    fputs(",\n\"decisions\":[", out);
    for (size_t i = 0; i < file->decision_count; i++) {
        const struct decision_coverage *const decision = &file->decisions[i];
        begin_item(out, i, decision->site.start);
        fputs(",\"conditions\":[", out);
        for (size_t j = 0; j < decision->condition_count; j++)
            fprintf(out, "%s%s", comma(j),
                    decision->conditions[j].constant ? "null"
                                                     : boolean(decision->conditions[j].covered));
        fputs("]}", out);
    }
    putc(']', out);
}

static void put_file(FILE *out, const struct coverage *coverage, const struct file_coverage *file)
{
    put_string(out, "\n{\"name\":", file->name);
    put_totals(out, coverage, file->totals);
    fputs(",\n\"lines\":[", out);
    for (size_t i = 0; i < file->line_count; i++)
        fprintf(out, "%s{\"line\":%u,\"count\":%" PRIu64 "%s}", comma(i), file->lines[i].line,
                file->lines[i].count,
                is_changed(file, file->lines[i].line) ? ",\"changed\":true" : "");
    putc(']', out);
    put_functions(out, file);
    put_branches(out, file);
    put_decisions(out, file);
    putc('}', out);
}

void write_json(FILE *out, const struct coverage *coverage)
{
    put_string(out, "{\"version\":1,\n\"root\":", coverage->root);
    put_totals(out, coverage, coverage->totals);
    fprintf(out, ",\n\"marked_lines\":%zu,\n\"thresholds\":[", coverage->marked_lines);
    for (size_t i = 0; i < coverage->gate.count; i++) {
        const struct threshold *const threshold = &coverage->gate.thresholds[i];
        fprintf(out, "%s{\"measure\":\"%s\",\"percent\":%s,\"passed\":%s,\"short_by\":%zu}",
                comma(i), measure_keys[threshold->measure], threshold->percent,
                boolean(threshold->passed), threshold->short_by);
    }
    fputs("],\n\"changed_but_absent\":[", out);
    for (size_t i = 0; i < coverage->unreported.count; i++)
        put_string(out, comma(i), coverage->unreported.items[i]);
    fputs("],\n\"files\":[", out);
    for (size_t i = 0; i < coverage->file_count; i++) {
        fputs(comma(i), out);
        put_file(out, coverage, &coverage->files[i]);
    }
    fputs("]}\n", out);
}
