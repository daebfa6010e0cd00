/* A report is written beside its place and then moved in, so that it replaces an earlier one whole
 * or not at all. Each function fails if it cannot do its work, and leaves nothing behind. */
#ifndef PRF_TOOL_RENDER_STAGING_H
#define PRF_TOOL_RENDER_STAGING_H

#include <stddef.h>
#include <stdio.h>

void begin_report(const char *folder);

/* A new string: where to write the file that is to be `name` in the report. */
char *staged_path(const char *name);

FILE *begin_file(const char *name);
void end_file(FILE *file);

/* Replaces these files and folders, or removes those that were not written. Others stay. */
void end_report(const char *const *names, size_t count);

#endif
