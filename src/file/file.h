/* Opening, locking, closing, setting aside and replacing files, whatever they hold. */
#ifndef PRF_FILE_FILE_H
#define PRF_FILE_FILE_H

#include "file/hold.h"
#include "file/path.h"

/* Sets `info`. PRF_OPEN_EITHER makes the file's directories too, and sets `created`. */
struct prf_reply prf_open(const struct prf_call *call, struct prf_path *path,
                          enum prf_open_mode mode, unsigned directory_mode,
                          struct prf_opened *opened);

/* The same for the file behind one of the program's descriptors, if that is still `id`. */
int prf_open_borrowed(const struct prf_call *call, int descriptor, struct prf_file_id id,
                      struct prf_opened *opened);

/* Takes the writer lock. Whatever the result, `info` is out of date by then. */
enum prf_locking prf_lock_for_writing(struct prf_opened *opened);

/* Whether a process has a slot of the file locked. Cutting the file would bring that one SIGBUS.
 * The answer holds while we have the writer lock. */
bool prf_has_live_slot(const struct prf_call *call, struct prf_opened *opened);

void prf_unlock(struct prf_opened *opened);
int prf_close(struct prf_opened *opened);

/* Whether the file was removed from `path` after it was opened. Some never had a name: `/dev/fd/N`
 * can lead to one. */
bool prf_was_removed(const struct prf_path *path, const struct prf_opened *opened);

/* What a name is to a file that was opened by it. Only its own may be renamed or removed. */
enum prf_naming { PRF_OWN_NAME, PRF_LINK_TO_IT, PRF_NAME_OF_ANOTHER };
enum prf_naming prf_naming(const struct prf_path *path, const struct prf_opened *opened);

/* Moves a damaged file from its own name to `aside`, which no pattern for profiles matches. */
int prf_set_aside(const struct prf_path *path, const struct prf_opened *opened,
                  struct prf_path *aside);

/* Makes `path` appear whole, by way of `temporary`. Unless `replace` is set, PRF_PRESENT if it is
 * there already. PRF_FORBIDDEN if that way is closed, so that the caller writes in place. */
struct prf_reply prf_publish(const struct prf_call *call, const struct prf_path *path,
                             struct prf_span contents, bool replace, struct prf_path *temporary);

#endif
