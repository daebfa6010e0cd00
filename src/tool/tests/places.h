/* From what the user asks about to lines of the build's sources. */
#ifndef PRF_TOOL_TESTS_PLACES_H
#define PRF_TOOL_TESTS_PLACES_H

#include "tool/tests/reach.h"

/* The lines that were asked about. More may be wanted, where it is not clear how they are numbered.
 */
struct places {
    struct place {
        uint32_t source;
        struct line_range lines;
        enum { TYPED, CHANGED, NOT_BUILT } kind;
    } *each;
    size_t count;
    bool has_unknown_file;
};

/* Whether the word is FILE:LINE, FILE:FIRST-LAST or, as compilers print it, FILE:LINE:COLUMN. */
bool is_place(const char *word);

/* Each wants the lines, or names on stderr the file of which the build knows nothing. */
void add_place(struct places *places, struct question *question, const char *word);
void add_changes(struct places *places, struct question *question, const struct changes *changes);

/* For a prepared question: names the lines that have no code. False if none has any. */
bool name_unknown_lines(const struct places *places, const struct question *question);

#endif
