/* From regions, which nest and overlap, to the count of each line. The rules give what llvm-cov
 * gives, except for the empty regions that the macros of system headers leave. */
#ifndef PRF_TOOL_COVERAGE_SEGMENTS_H
#define PRF_TOOL_COVERAGE_SEGMENTS_H

#include "tool/coverage/coverage.h"

/* A further kind of span: the text of a nested function that is counted elsewhere. */
enum { SPAN_HIDDEN = REGION_GAP + 1 };

struct span {
    position start, end;
    uint64_t count;
    uint8_t kind; /* a region's, up to REGION_GAP, or the one above */
};

struct stretches {
    struct stretch *each;
    size_t count;
};

struct line_counts {
    struct line_coverage *lines;
    size_t count;
};

/* Adds to all three, in the order of the text; `ran` may be NULL. Reorders the spans. */
void count_spans(struct span *spans, size_t count, struct line_counts *lines,
                 struct stretches *missed, struct stretches *ran);

#endif
