/* The arguments of rustc and rustdoc, read as they read them. */
#ifndef PRF_TOOL_RUN_RUST_RUSTC_LINE_H
#define PRF_TOOL_RUN_RUST_RUSTC_LINE_H

#include "tool/common/support.h"

/* Each option in one spelling: "--target=x", "-l=x", "-C=name-with-dashes=x" or "--test=". */
struct list read_rustc_line(char *const *words);

/* What follows `start` in the last option that has it, or NULL. */
const char *rustc_value(const struct list *line, const char *start);

/* Whether the -C option is given, and not turned off. */
bool rustc_has_codegen(const struct list *line, const char *name);

/* Whether the call links a program or a shared library. */
bool rustc_links(const struct list *line);

/* Whether it links libc statically. */
bool rustc_is_static(const struct list *line);

/* NULL if that kind of output is not asked for, its path if it has one, and otherwise "". The
 * string is new. */
char *rustc_emits(const struct list *line, const char *kind);

bool is_for_this_machine(const struct list *line);

/* Whether it links libc and its start files, which the runtime needs. */
bool is_hosted(const struct list *line);

/* As opposed to a C compiler, which takes the linker's options after -Wl. */
bool calls_linker_itself(const struct list *line);

/* Asks the compiler for the release of its LLVM. Zero if it does not say. */
uint32_t llvm_release(char *rustc);

#endif
