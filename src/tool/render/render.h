/* The forms that a report takes. */
#ifndef PRF_TOOL_RENDER_RENDER_H
#define PRF_TOOL_RENDER_RENDER_H

#include "tool/coverage/coverage.h"

#include <stdio.h>

void write_summary(FILE *out, const struct coverage *coverage);
void write_lcov(FILE *out, const struct coverage *coverage);
void write_cobertura(FILE *out, const struct coverage *coverage);
void write_json(FILE *out, const struct coverage *coverage);
void write_markdown(FILE *out, const struct coverage *coverage);

/* Stages these two. */
#define INDEX_PAGE "html/index.html"
#define PAGES_FOLDER "html/coverage"
void write_pages(const struct coverage *coverage);

/* What all forms say alike. */

extern const char *const measure_titles[MEASURES];
extern const char *const measure_keys[MEASURES]; /* as --fail-under has them */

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

/* Writes REPLACEMENT_CHARACTER for each byte that is not UTF-8, and leaves ASCII to the function.
 */
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"
void put_utf8(FILE *out, const char *string,
              void put_ascii(FILE *out, const char *string, size_t at));

/* "7" or "7-9". */
void put_range(FILE *out, struct line_range range);

/* How many changed lines ran. It leads up to a list, if some did not. */
void put_change_sentence(FILE *out, const struct coverage *coverage);
#define UNREPORTED "Changed but not counted, as no binary has code from them:"

/* Writes nothing if no line is marked. */
void put_marked_sentence(FILE *out, const struct coverage *coverage, const char *before,
                         const char *after);

#endif
