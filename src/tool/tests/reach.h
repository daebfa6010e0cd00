/* Whether a test reached some lines. Where that is in doubt, it did. */
#ifndef PRF_TOOL_TESTS_REACH_H
#define PRF_TOOL_TESTS_REACH_H

#include "tool/changes/changes.h"
#include "tool/coverage/build.h"
#include "tool/per_test/test_file.h"

struct question {
    const struct build *build;
    struct residents *residents;
    struct line_marks *marks; /* for each source */

    /* The functions that lie on wanted lines, and the names by which profiles know them. */
    struct probe *probes;
    struct alias *aliases;
    size_t probe_count, alias_count;
    struct index probe_of, first_alias, build_ids;
};

struct question new_question(const struct build *build);
void free_question(struct question *question);

/* First these, */
void want_lines(struct question *question, uint32_t source, struct line_range lines);
void want_functions_at(struct question *question, uint32_t source, struct line_range lines);

/* then this, once, */
void prepare_question(struct question *question);

/* and then these. The first two are for a line that is wanted. */
bool line_has_code(const struct question *question, uint32_t source, uint32_t line);
bool line_is_in_macro(const struct question *question, uint32_t source, uint32_t line);

/* Whether the module is of a program that is gone, was rebuilt or was not named. */
bool is_out_of_date(const struct question *question, const struct test_module *module);

bool module_reaches(const struct question *question, struct test_module module);

#endif
