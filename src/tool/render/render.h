/* The forms that a report takes. */
#ifndef PRF_TOOL_RENDER_RENDER_H
#define PRF_TOOL_RENDER_RENDER_H

#include "tool/coverage/coverage.h"

#include <stdio.h>

void write_summary(FILE *out, const struct coverage *coverage);
void write_lcov(FILE *out, const struct coverage *coverage);

/* Stages these two. */
#define INDEX_PAGE "html/index.html"
#define PAGES_FOLDER "html/coverage"
void write_pages(const struct coverage *coverage);

/* What all forms say alike. */

extern const char *const measure_titles[MEASURES];

/* Rust has no branches, and MC/DC is an option. */
static inline bool is_measured(const struct coverage *coverage, enum measure measure)
{
    return coverage->totals[measure].found != 0;
}

/* Such as "66.67%", or "-" of nothing. Only none is 0.00%, and only all is 100.00%. */
struct percentage {
    char text[16];
};
struct percentage percentage_of(struct total total);

/* Writes a name with '?' for each control character, which could end a line or drive a terminal. */
void put_name(FILE *out, const char *name);

#endif
