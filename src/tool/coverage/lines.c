/* The regions of a file's functions are laid over each other, so that a lambda hides the function
 * around it and a macro's lines add up its uses. But two forms of one function must not meet there:
 * what one skips or never reached would hide what the other ran. */
#include "tool/coverage/merging.h"
#include "tool/coverage/segments.h"

#include <stdlib.h>

struct spans {
    struct span *each;
    size_t count;
};

static void add_spans(struct spans *spans, const struct function *function, uint32_t source)
{
    const struct body *const body = &function->body;
    for (const struct view *view = body->views; view < body->views + body->view_count; view++)
        for (size_t i = view->first; view->file == source && i < view->first + view->count; i++) {
            const struct region *const region = &body->regions[i];
            if (region->kind <= REGION_GAP)
                *APPEND(spans->each, spans->count) = (struct span){
                    region->start, region->end, count_of(function, i, false), region->kind};
        }
}

static struct spans spans_alone(const struct groups *groups, size_t number, uint32_t source)
{
    const struct function *const function = &groups->build->functions[number];
    struct spans spans = {0};
    add_spans(&spans, function, source);
    for (size_t i = groups->standings[number].next_group;
         i < groups->count && source_of(function) == source;) {
        const struct function *const nested = groups->sorted[i];
        if (source_of(nested) != source || nested->start >= function->end)
            break;
        /* One that ends where this does is not inside it, but has another head under an #else. */
        if (nested->end < function->end)
            *APPEND(spans.each, spans.count) =
                (struct span){nested->start, nested->end, 0, SPAN_HIDDEN};
        i = groups->standings[nested - groups->build->functions].next_group;
    }
    return spans;
}

static int by_line(const void *a, const void *b)
{
    return compare_numbers(((const struct line_coverage *)a)->line,
                           ((const struct line_coverage *)b)->line);
}

static void add_up(struct line_counts *counts)
{
    size_t kept = 0;
    SORT(counts->lines, counts->count, by_line);
    for (size_t i = 0; i < counts->count; i++)
        if (kept && counts->lines[kept - 1].line == counts->lines[i].line)
            counts->lines[kept - 1].count += counts->lines[i].count;
        else
            counts->lines[kept++] = counts->lines[i];
    counts->count = kept;
}

/* Takes from `siblings` only the lines that are missing or at zero. */
static void restore_hidden(struct line_counts *counts, struct line_counts *siblings)
{
    const size_t known = counts->count;
    add_up(siblings);
    for (size_t i = 0, at = 0; i < siblings->count; i++) {
        const struct line_coverage line = siblings->lines[i];
        while (at < known && counts->lines[at].line < line.line)
            at++;
        if (at == known || counts->lines[at].line != line.line || !counts->lines[at].count)
            *APPEND(counts->lines, counts->count) = line;
    }
}

static int by_start(const void *a, const void *b)
{
    return compare_numbers(((const struct stretch *)a)->start, ((const struct stretch *)b)->start);
}

/* Gives the text of `missed` that is not in `ran`, in order and with no overlap. */
static struct stretches subtract(struct stretches missed, struct stretches ran)
{
    struct stretches rest = {0};
    SORT(missed.each, missed.count, by_start);
    SORT(ran.each, ran.count, by_start);
    position done = 0;
    for (size_t i = 0, next = 0; i < missed.count; i++) {
        const position end = missed.each[i].end;
        for (done = missed.each[i].start > done ? missed.each[i].start : done; done < end;) {
            const position stop =
                next < ran.count && ran.each[next].start < end ? ran.each[next].start : end;
            if (stop > done)
                *APPEND(rest.each, rest.count) = (struct stretch){done, stop};
            const position resume = stop == end ? end : ran.each[next++].end;
            done = resume > done ? resume : done;
        }
    }
    return rest;
}

static enum role role_in(const struct groups *groups, size_t number, uint32_t source)
{
    const enum role role = groups->standings[number].role;
    return role == SIBLING && source_of(&groups->build->functions[number]) != source ? SOLE : role;
}

void merge_lines(const struct groups *groups, uint32_t source, const struct residents *residents,
                 struct file_coverage *file)
{
    struct spans together = {0};
    struct line_counts lines = {0}, siblings = {0}, variants = {0};
    struct stretches missed = {0}, ran = {0};
    bool several = false;
    for (size_t i = 0; i < residents->count; i++) {
        const size_t number = residents->functions[i];
        const enum role role = role_in(groups, number, source);
        if (role == SOLE || role == SIBLING)
            add_spans(&together, &groups->build->functions[number], source);
        if (role == SIBLING || role == VARIANT) {
            const struct spans alone = spans_alone(groups, number, source);
            count_spans(alone.each, alone.count, role == SIBLING ? &siblings : &variants, &missed,
                        &ran);
            free(alone.each);
            several = true;
        }
    }
    count_spans(together.each, together.count, &lines, &missed, several ? &ran : NULL);
    if (several) {
        restore_hidden(&lines, &siblings);
        for (size_t i = 0; i < variants.count; i++)
            *APPEND(lines.lines, lines.count) = variants.lines[i];
        add_up(&lines);
        const struct stretches rest = subtract(missed, ran);
        free(missed.each);
        missed = rest;
    }
    file->lines = lines.lines;
    file->line_count = lines.count;
    file->missed = missed.each;
    file->missed_count = missed.count;
    free(together.each);
    free(siblings.lines);
    free(variants.lines);
    free(ran.each);
}
