/* Arguments as compilers and GNU linkers spell them in a response file, and in clang's -###. */
#ifndef PRF_TOOL_RUN_ARGUMENTS_H
#define PRF_TOOL_RUN_ARGUMENTS_H

#include "tool/common/support.h"

#include <stdio.h>
#include <sys/types.h>

void parse_arguments(struct list *words, const char *quoted);
void print_arguments(FILE *file, const struct list *words);

/* What a process was started with. Empty if that cannot be read. */
struct list arguments_of(pid_t process);

/* Adds `words`, with each @FILE replaced by what it holds. True if there was such a file. */
bool expand_arguments(struct list *expanded, char *const *words);

/* Adds `words`, or if `packed` an @FILE that holds them until this process and its heirs end. */
void add_arguments(struct list *command, const struct list *words, bool packed);

#endif
