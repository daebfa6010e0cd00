/* Names as they are in the source, for C++ and Rust. */
#ifndef PRF_TOOL_RENDER_DEMANGLE_H
#define PRF_TOOL_RENDER_DEMANGLE_H

#include "tool/coverage/coverage.h"

/* Sets each file's `readable_names`. With no demangler they are the mangled ones. */
void find_readable_names(struct coverage *coverage);

#endif
