/* Putting libprofile into a linker's arguments. */
#ifndef PRF_COMMAND_LINK_LINE_H
#define PRF_COMMAND_LINK_LINE_H

#include "command/support.h"

/* Fills `edited` and returns true, or returns false for a link that is to stay as it is. */
bool edit_link_line(const struct list *line, bool by_gcc, struct list *edited);

#endif
