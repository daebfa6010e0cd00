/* Branches and MC/DC tables, beneath their line. */
#include "tool/render/html.h"

#include "tool/common/files.h"

#include <inttypes.h>

/* The site's text, as far as its first line goes. */
static void put_site(FILE *out, const struct source_text *source, const struct site *site)
{
    enum { LONGEST = 72 };
    const struct prf_span line = source_line(source, line_of(site->start));
    const bool one_line = line_of(site->end) == line_of(site->start);
    const size_t start = (size_t)column_of(site->start) - 1;
    const size_t end = prf_min(one_line ? (size_t)column_of(site->end) - 1 : line.size, line.size);
    if (start < end) {
        size_t cut = prf_min(end, start + LONGEST);
        while (cut < end && (line.data[cut] & 0xC0) == 0x80)
            cut++;
        fputs("<code>", out);
        put_html(out, (struct prf_span){line.data + start, cut - start});
        fputs(cut < end || !one_line ? "&hellip;</code>" : "</code>", out);
    } else {
        fprintf(out, "column %u", column_of(site->start));
    }
    if (site->macro_file) {
        fputs(" <small>in ", out);
        put_html_string(out, base_name(site->macro_file));
        fprintf(out, ":%u</small>", site->macro_line);
    }
}

void put_branches(FILE *out, const struct source_text *source,
                  const struct branch_coverage *branches, size_t count)
{
    fputs("<ul class=branches aria-label=Branches>", out);
    for (const struct branch_coverage *branch = branches; branch < branches + count; branch++) {
        fputs("<li>", out);
        for (size_t side = 0; side < 2; side++) {
            const bool outcome = !side;
            const char *const word = outcome ? "true" : "false";
            if (!branch->possible[outcome])
                fputs("<span></span>", out);
            else if (branch->count[outcome])
                fprintf(out, "<span>%s %" PRIu64 "</span>", word, branch->count[outcome]);
            else
                fprintf(out, "<strong>never %s</strong>", word);
        }
        fputs("<span>", out);
        put_site(out, source, &branch->site);
        fputs("</span>", out);
    }
    fputs("</ul>", out);
}

static void put_condition(FILE *out, const struct source_text *source,
                          const struct decision_coverage *decision, size_t number, size_t shown)
{
    const struct condition_coverage *const condition = &decision->conditions[number];
    fputs("<tr><th scope=row>", out);
    put_site(out, source, &condition->site);
    for (size_t i = 0; i < shown; i++) {
        const bool paired =
            condition->covered && (i == condition->pair[0] || i == condition->pair[1]);
        fprintf(out, "<td%s>%c", paired ? " class=pair" : "", decision->vectors[i][number]);
    }
    if (condition->constant)
        fputs("<td>constant", out);
    else if (condition->covered)
        fprintf(out, "<td>covered by %u and %u", condition->pair[0] + 1, condition->pair[1] + 1);
    else
        fputs("<td><strong>not covered</strong>", out);
}

/* A row for each condition, and a column for each vector that ran. */
void put_decision(FILE *out, const struct source_text *source,
                  const struct decision_coverage *decision)
{
    enum { MOST_VECTORS = 64 };
    const size_t shown = prf_min(decision->vector_count, MOST_VECTORS);
    struct total total = {0};
    for (size_t i = 0; i < decision->condition_count; i++) {
        total.found += !decision->conditions[i].constant;
        total.hit += !decision->conditions[i].constant && decision->conditions[i].covered;
    }
    fprintf(out,
            "<details class=decision%s><summary>MC/DC: %zu of %zu conditions covered</summary>"
            "<table><tr><th>Test vector",
            shown && total.hit < total.found ? " open" : "", total.hit, total.found);
    for (size_t i = 0; i < shown; i++)
        fprintf(out, "<th>%zu", i + 1);
    fputs("<th>", out);
    if (shown < decision->vector_count)
        fprintf(out, "and %zu more", decision->vector_count - shown);
    for (size_t i = 0; i < decision->condition_count; i++)
        put_condition(out, source, decision, i, shown);
    fputs("<tr><th scope=row>Outcome", out);
    for (size_t i = 0; i < shown; i++)
        fprintf(out, "<td>%c", decision->vectors[i][decision->condition_count]);
    fputs("<td></table></details>", out);
}
