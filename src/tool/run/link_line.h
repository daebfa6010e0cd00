/* Putting libprofile into a linker's arguments. */
#ifndef PRF_TOOL_RUN_LINK_LINE_H
#define PRF_TOOL_RUN_LINK_LINE_H

#include "tool/common/support.h"

/* Fills `edited` and returns true, or returns false for a link that is to stay as it is. */
bool edit_link_line(const struct list *line, bool by_gcc, struct list *edited);

#endif
