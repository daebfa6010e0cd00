/* Names as they are in the source, for C++ and Rust. */
#ifndef PRF_TOOL_RENDER_DEMANGLE_H
#define PRF_TOOL_RENDER_DEMANGLE_H

#include "tool/coverage/coverage.h"

/* Adds a name for each function, file after file. With no demangler they stay as they are. */
void list_readable_names(const struct coverage *coverage, struct list *names);

#endif
