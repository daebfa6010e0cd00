/* Files and folders. A function that returns an int gives zero or an error number. */
#ifndef PRF_TOOL_COMMON_FILES_H
#define PRF_TOOL_COMMON_FILES_H

#include "tool/common/support.h"

#include <stdio.h>

/* How the names of our unfinished files start. */
#define TEMPORARY_PREFIX ".libprofile-"

const char *base_name(const char *path);
/* A new string: all before the last slash, or ".". */
char *folder_of(const char *path);

/* A new string: where `path` leads from the whole path `folder`, with no link in the part of it
 * that exists. */
char *whole_path(const char *folder, const char *path);

/* What follows `folder` and a slash in `path`; "" if they are the same; otherwise NULL. */
const char *path_beneath(const char *folder, const char *path);

/* Whether the name has no character that some tool takes for more than text. */
bool is_plain_name(const char *path);

/* Prints the name on stdout as one word for a shell. */
void print_for_shell(const char *path);

bool is_folder(const char *path);
bool is_regular(const char *path);
bool is_program(const char *path);
bool is_same_file(const char *a, const char *b);

/* In nanoseconds since 1970, and at least 1; or zero if the file is absent. */
int64_t time_of_change(const char *path);

/* Replace the contents of `buffer`, and put a zero byte after them. */
int read_descriptor(int descriptor, struct buffer *buffer);
int read_file(const char *path, struct buffer *buffer);

/* For a file that a user names, which may be huge, endless, or a FIFO that nothing writes to. Reads
 * its first page, and the rest only if `accept` takes that. Returns NULL or the cause of failure.
 */
const char *read_file_if(const char *path, bool accept(struct prf_span start),
                         struct buffer *buffer);

/* Whether the file starts with bytes that `accept` takes. It is shown up to 64. */
bool file_starts_like(const char *path, bool accept(struct prf_span start));

/* For large files of which little is read. */
int map_file(const char *path, struct prf_span *bytes);
void unmap_file(struct prf_span bytes);

/* Adds the regular files beneath `folder` that `wanted` takes, in order of name. Links to folders
 * are not followed. */
void find_files(struct list *found, const char *folder, bool wanted(const char *path));

/* Makes the folder and its parents, or fails. */
void make_folder(const char *path);
void remove_tree(const char *path);

/* Gives `path` all that `write` writes, or leaves it as it was and fails. `write` returns false
 * after an error, with errno set or, if it has said why itself, zero. */
void write_whole_file(const char *path, bool write(FILE *file, const void *context),
                      const void *context);

#endif
