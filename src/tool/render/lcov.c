/* The tracefile of lcov 1, which later releases and coverage services read too. It has no place for
 * regions or MC/DC. */
#include "tool/render/render.h"

#include "tool/common/index.h"

#include <inttypes.h>

/* Readers take two functions of one name for one, so a later one gets its place after the name. */
static void write_functions(FILE *out, const struct file_coverage *file, bool counts)
{
    struct index seen = {0};
    for (size_t i = 0; i < file->function_count; i++) {
        const struct function_coverage *const function = &file->functions[i];
        if (counts)
            fprintf(out, "FNDA:%" PRIu64 ",", function->count);
        else
            fprintf(out, "FN:%u,", line_of(function->start));
        put_name(out, function->name);
        if (!index_add_new(&seen, hash_string(function->name), i))
            fprintf(out, "@%u.%u", line_of(function->start), column_of(function->start));
        putc('\n', out);
    }
    index_free(&seen);
}

static void write_branches(FILE *out, const struct file_coverage *file)
{
    for (size_t i = 0, block = 0; i < file->branch_count; i++) {
        const struct branch_coverage *const branch = &file->branches[i];
        const uint32_t line = line_of(branch->site.start);
        block = i && line == line_of(branch[-1].site.start) ? block + 1 : 0;
        for (size_t side = 0; side < 2; side++) {
            const bool outcome = !side;
            if (!branch->possible[outcome])
                continue;
            if (branch->count[true] || branch->count[false])
                fprintf(out, "BRDA:%u,%zu,%zu,%" PRIu64 "\n", line, block, 2 * block + side,
                        branch->count[outcome]);
            else
                fprintf(out, "BRDA:%u,%zu,%zu,-\n", line, block, 2 * block + side);
        }
    }
}

static void write_total(FILE *out, const char *tag, struct total total)
{
    fprintf(out, "%sF:%zu\n%sH:%zu\n", tag, total.found, tag, total.hit);
}

void write_lcov(FILE *out, const struct coverage *coverage)
{
    for (size_t i = 0; i < coverage->file_count; i++) {
        const struct file_coverage *const file = &coverage->files[i];
        fputs("SF:", out);
        put_name(out, file->path);
        putc('\n', out);
        write_functions(out, file, false);
        write_functions(out, file, true);
        write_total(out, "FN", file->totals[FUNCTIONS]);
        for (size_t j = 0; j < file->line_count; j++)
            fprintf(out, "DA:%u,%" PRIu64 "\n", file->lines[j].line, file->lines[j].count);
        write_branches(out, file);
        write_total(out, "BR", file->totals[BRANCHES]);
        write_total(out, "L", file->totals[LINES]);
        fputs("end_of_record\n", out);
    }
}
