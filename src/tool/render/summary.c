#include "tool/render/render.h"

#include <ctype.h>
#include <string.h>

const char *const measure_titles[MEASURES] = {"Lines", "Functions", "Regions", "Branches", "MC/DC"};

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

/* In characters of UTF-8. */
static int width_of(const char *name)
{
    int width = 0;
    for (; *name; name++)
        width += (*name & 0xC0) != 0x80;
    return width;
}

static int digits_of(const struct coverage *coverage, enum measure measure)
{
    return snprintf(NULL, 0, "%zu", coverage->totals[measure].found);
}

static void write_row(FILE *out, const struct coverage *coverage, const char *name, int width,
                      const struct total *totals)
{
    put_name(out, name);
    fprintf(out, "%*s", width > width_of(name) ? width - width_of(name) : 0, "");
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        if (!is_measured(coverage, measure))
            continue;
        const int room = 2 * digits_of(coverage, measure) + 1;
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

void write_summary(FILE *out, const struct coverage *coverage)
{
    enum { WIDEST = 60 }; /* one long name should not push every row off the screen */
    int width = width_of("TOTAL");
    for (size_t i = 0; i < coverage->file_count; i++) {
        const int own = width_of(coverage->files[i].path + coverage->root_length);
        width = own > width && own <= WIDEST ? own : width;
    }
    write_row(out, coverage, "File", width, NULL);
    for (size_t i = 0; i < coverage->file_count; i++)
        write_row(out, coverage, coverage->files[i].path + coverage->root_length, width,
                  coverage->files[i].totals);
    write_row(out, coverage, "TOTAL", width, coverage->totals);
}
