/* A path, its siblings and its parent directories. */
#ifndef PRF_FILE_PATH_H
#define PRF_FILE_PATH_H

#include "guest/process.h"
#include "guest/text.h"

enum { PRF_DEFAULT_DIRECTORY_MODE = 0755, PRF_CONSECUTIVE_SIBLINGS = 99 };

#define PRF_SIBLING_TAG ".alt"

static inline const char *prf_path_shown(const struct prf_path *path)
{
    return path->text + path->shown_at;
}

/* Leaves only what the user gave, which is then relative to the working directory, as with stock.
 * False if that is all there was. */
bool prf_path_unanchor(struct prf_path *path);

/* Where the file's own name starts. */
size_t prf_base_name_at(const char *path);

/* Copies `path` with `tag` and `number` put before its extension, or else at its end. */
void prf_path_derive(struct prf_path *derived, const struct prf_path *path, const char *tag,
                     uint64_t number, bool keep_extension);

/* The number of a name's next sibling: 1, 2, 3 and so on while that is cheap. */
uint64_t prf_next_sibling(uint64_t number);

/* Makes the directories that lead to the file `path`, which is changed and restored. */
int prf_make_parents(char *path, unsigned mode);

/* While the program stays in a directory, a relative name works even where the full path would not.
 */
bool prf_is_working_directory(struct prf_file_id directory);

#endif
