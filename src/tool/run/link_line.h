/* Putting libprofile into a linker's arguments. */
#ifndef PRF_TOOL_RUN_LINK_LINE_H
#define PRF_TOOL_RUN_LINK_LINE_H

#include "tool/common/support.h"

struct link_edit {
    struct list line;   /* empty for a link that is to stay as it is */
    const char *binary; /* the output, if it has defaults to be filled in */
    uint32_t llvm_major;
};

/* `clang` is the release of the one that links, or zero. */
struct link_edit edit_link_line(struct list *line, bool by_gcc, uint32_t clang);

#endif
