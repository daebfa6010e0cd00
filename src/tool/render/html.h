/* What the pages share. */
#ifndef PRF_TOOL_RENDER_HTML_H
#define PRF_TOOL_RENDER_HTML_H

#include "tool/coverage/source_text.h"
#include "tool/render/render.h"

/* The build makes these of style.css and script.js. */
extern const unsigned char page_style[], page_script[];

/* Text stays text, in an element and in a quoted attribute. */
void put_html(FILE *out, struct prf_span bytes);
void put_html_string(FILE *out, const char *string);

/* `folder` leads from the page to PAGES_FOLDER. */
void begin_page(FILE *out, const char *title, const char *folder);
void end_page(FILE *out, const char *folder);

void put_bar(FILE *out, struct total total);
void put_cards(FILE *out, const struct coverage *coverage, const struct total *totals);

/* A new string: the name of a file's page in PAGES_FOLDER, which needs no escaping. */
char *page_name(const struct file_coverage *file);

void write_index_page(FILE *out, const struct coverage *coverage);

void write_source_page(FILE *out, const struct coverage *coverage,
                       const struct file_coverage *file);

/* What is shown beneath a line. */
void put_branches(FILE *out, const struct source_text *source,
                  const struct branch_coverage *branches, size_t count);
void put_decision(FILE *out, const struct source_text *source,
                  const struct decision_coverage *decision);

/* Sets a style for each byte of a line. `in_comment` carries over from line to line. */
enum style { PLAIN, COMMENT, LITERAL, KEYWORD };
void find_styles(struct prf_span line, bool *in_comment, uint8_t *styles);

#endif
