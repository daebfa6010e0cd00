/* A live file has a profile for each process that was alive at once. Folding adds those up. */
#ifndef PRF_TOOL_RUN_FOLD_H
#define PRF_TOOL_RUN_FOLD_H

#include "tool/common/support.h"

/* Leaves one profile for each module in each of the files that no process is using. A file that
 * cannot be folded stays as it is, which is only larger. */
void fold_files(const struct list *files);

#endif
