/* Finding and running other programs. */
#ifndef PRF_TOOL_COMMON_PROGRAMS_H
#define PRF_TOOL_COMMON_PROGRAMS_H

#include "tool/common/support.h"

#define THIS_PROGRAM "/proc/self/exe"

/* A new string: the path of a file in this installation's library folder, or the build tree's. */
char *installed_path(const char *name);

/* Whether it is an ELF file for the kind of machine that this program is for. */
bool is_for_our_machine(const char *path);

/* A new string: the first program `name` on PATH that is not this one in disguise, or NULL. */
char *find_program(const char *name);

/* Runs a program with its stdout on `output`, and says so if it fails. True if it succeeded. */
bool run_program(char *const *words, int output);

/* A new string: what a program prints on stdout and stderr, or "" if it cannot be started. */
char *ask_program(const char *path, char *const *words);

/* Runs a program on `input`, and gives its stdout. False if it fails. */
bool filter_through(char *const *words, struct prf_span input, struct buffer *output);

/* Becomes the program, or exits as a shell would. */
enum { CANNOT_RUN = 126, NOT_FOUND = 127 };
_Noreturn void become(char *const *words);

#endif
