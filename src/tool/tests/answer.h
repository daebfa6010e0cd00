/* Puts a question to each test in a folder. */
#ifndef PRF_TOOL_TESTS_ANSWER_H
#define PRF_TOOL_TESTS_ANSWER_H

#include "tool/tests/reach.h"

/* The files of tests and the checkpoints beneath a folder. Fails if there is none. */
struct list find_tests(const char *folder);

/* Prints those that reach the lines, in order of name, and says on stderr what is in doubt. */
void print_answer(const struct question *question, const char *folder, const struct list *files);

#endif
