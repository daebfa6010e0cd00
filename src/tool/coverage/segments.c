#include "tool/coverage/segments.h"

#include <stdlib.h>

#define FAR_END UINT64_MAX

static int outermost_first(const void *a, const void *b)
{
    const struct span *const one = a, *const other = b;
    if (one->start != other->start)
        return compare_numbers(one->start, other->start);
    return one->end != other->end ? compare_numbers(other->end, one->end) : one->kind - other->kind;
}

/* Makes one of the spans that cover the same text. Returns how many are left. */
static size_t combine(struct span *spans, size_t count)
{
    size_t kept = 0;
    SORT(spans, count, outermost_first);
    for (size_t i = 0; i < count; i++) {
        struct span *const last = kept ? &spans[kept - 1] : NULL;
        if (!last || last->start != spans[i].start || last->end != spans[i].end)
            spans[kept++] = spans[i];
        else if (last->kind == spans[i].kind)
            last->count += spans[i].count;
    }
    return kept;
}

/* The spans that have started and may not have ended, twice over. */
struct open_spans {
    const struct span **stack; /* by start */
    const struct span **heap;  /* the one that ends soonest on top; of equals, the innermost */
    size_t depth, heap_size;
};

static bool ends_sooner(const struct span *a, const struct span *b)
{
    return a->end != b->end ? a->end < b->end : a > b;
}

static void open_span(struct open_spans *open, const struct span *span)
{
    size_t at = open->heap_size++;
    for (; at && ends_sooner(span, open->heap[(at - 1) / 2]); at = (at - 1) / 2)
        open->heap[at] = open->heap[(at - 1) / 2];
    open->heap[at] = span;
    open->stack[open->depth++] = span;
}

static void close_spans(struct open_spans *open, position place)
{
    while (open->depth && open->stack[open->depth - 1]->end <= place)
        open->depth--;
    while (open->heap_size && open->heap[0]->end <= place) {
        const struct span *const last = open->heap[--open->heap_size];
        size_t at = 0;
        for (size_t child; (child = 2 * at + 1) < open->heap_size; at = child) {
            child += child + 1 < open->heap_size &&
                     ends_sooner(open->heap[child + 1], open->heap[child]);
            if (!ends_sooner(open->heap[child], last))
                break;
            open->heap[at] = open->heap[child];
        }
        open->heap[at] = last;
    }
}

/* A segment is the text from one start or end of a span to the next. They are taken in order. */
struct reader {
    struct line_counts *lines;
    struct stretches *missed, *ran;
    position start;           /* of the last segment */
    const struct span *ruler; /* which gives that its count; NULL if it has none */
    bool line_is_code;        /* so far */
    uint64_t line_count;
};

static void end_line(struct reader *reader, uint32_t line)
{
    if (reader->line_is_code)
        *APPEND(reader->lines->lines, reader->lines->count) =
            (struct line_coverage){line, reader->line_count};
    /* The next line starts with the count that this one ends with. */
    reader->line_is_code = reader->ruler != NULL;
    reader->line_count = reader->ruler ? reader->ruler->count : 0;
}

static void end_segment(struct reader *reader, position end)
{
    if (!reader->ruler || reader->ruler->kind == REGION_GAP || reader->start == end)
        return;
    struct stretches *const list = reader->ruler->count ? reader->ran : reader->missed;
    if (list && list->count && list->each[list->count - 1].end == reader->start)
        list->each[list->count - 1].end = end;
    else if (list)
        *APPEND(list->each, list->count) = (struct stretch){reader->start, end};
}

/* `entry` is whether a region of code, or a skipped one, starts here. */
static void add_segment(struct reader *reader, position start, const struct span *ruler, bool entry)
{
    if (ruler && (ruler->kind == REGION_SKIPPED || ruler->kind == SPAN_HIDDEN))
        ruler = NULL;
    end_segment(reader, start);
    if (line_of(start) != line_of(reader->start)) {
        uint32_t line = line_of(reader->start);
        do
            end_line(reader, line++);
        while (reader->ruler && line < line_of(start));
        reader->line_is_code &= ruler || !entry;
    }
    if (ruler && entry) {
        reader->line_is_code = true;
        reader->line_count = ruler->count > reader->line_count ? ruler->count : reader->line_count;
    }
    reader->start = start;
    reader->ruler = ruler;
}

/* A system header's macro leaves empty regions. One that starts the body of an if or a loop has the
 * count of the gap before it, and not that of the code around it. Its own count is of no use but
 * as a check, being the sum of all the macro's regions. */
static bool is_empty_body(const struct span *span, const struct span *before,
                          const struct span *around)
{
    return span->start == span->end && around && around->start < span->start && before &&
           before->kind == REGION_GAP && before->end == span->start &&
           !before->count == !span->count;
}

void count_spans(struct span *spans, size_t count, struct line_counts *lines,
                 struct stretches *missed, struct stretches *ran)
{
    count = combine(spans, count);
    struct open_spans open = {.stack = allocate(count, sizeof *open.stack),
                              .heap = allocate(count, sizeof *open.heap)};
    struct reader reader = {.lines = lines, .missed = missed, .ran = ran};
    for (size_t next = 0; next < count || open.heap_size;) {
        const position start = next < count ? spans[next].start : FAR_END;
        const position place =
            open.heap_size && open.heap[0]->end < start ? open.heap[0]->end : start;
        const struct span *starter = NULL;
        for (; next < count && spans[next].start == place; next++)
            open_span(&open, starter = &spans[next]);
        close_spans(&open, place);
        const struct span *const ruler = open.depth ? open.stack[open.depth - 1] : NULL;
        const bool entry = starter && starter->kind < REGION_GAP;
        if (!starter) {
            /* Spans can cross. Then one that ends before anything else starts has its turn. */
            const bool ends_first = open.heap_size && open.heap[0]->end <= start;
            add_segment(&reader, place, ends_first ? open.heap[0] : ruler, false);
        } else if (starter->end == place && starter->kind == REGION_SKIPPED) {
            add_segment(&reader, place, NULL, entry);
            if (ruler)
                add_segment(&reader, place, ruler, false);
        } else if (entry && is_empty_body(starter, reader.ruler, ruler)) {
            add_segment(&reader, place, reader.ruler, true);
            add_segment(&reader, place, ruler, false);
        } else {
            add_segment(&reader, place, ruler ? ruler : starter, entry);
        }
    }
    end_line(&reader, line_of(reader.start));
    free(open.stack);
    free(open.heap);
}
