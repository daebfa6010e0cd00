/* The text of a source file, line by line, as compilers count lines. */
#ifndef PRF_TOOL_COVERAGE_SOURCE_TEXT_H
#define PRF_TOOL_COVERAGE_SOURCE_TEXT_H

#include "tool/common/support.h"

struct source_text {
    struct buffer bytes;
    struct prf_span *lines; /* without their ends */
    size_t line_count;
};

/* False, and no lines, unless it is a regular file of text that can be read. */
bool read_source_text(const char *path, struct source_text *source);
void free_source_text(struct source_text *source);

/* The first is 1. Empty if there is no such line. */
static inline struct prf_span source_line(const struct source_text *source, size_t number)
{
    return number - 1 < source->line_count ? source->lines[number - 1] : (struct prf_span){0};
}

#endif
