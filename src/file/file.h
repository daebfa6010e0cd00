/* Opening, locking, viewing and replacing a file, whatever is in it. */
#ifndef PRF_FILE_H
#define PRF_FILE_H

#include "process/process.h"

/* An open file that other processes use too, and its locks. */

/* The places of a file's locks. Stock's lock covers the whole file, and so excludes ours. */
enum {
    PRF_WRITER_LOCK = 0, /* while the file is read or changed */
    PRF_SLOT_LOCKS = 2   /* plus a profile's offset: while its counters are live */
};

struct prf_opened {
    struct prf_file file;
    struct prf_file_info info;
    bool created;
    bool locked;      /* we have the writer lock */
    bool kept;        /* the descriptor is a hold's, and stays open */
    uint8_t patience; /* see prf_back_off */
    bool knows_system_flags;
    unsigned system_flags;
};

bool prf_has_system_flag(struct prf_opened *opened, unsigned flag);

/* The place of the lock for the slot at `at`: past any data, where it would bar writes. */
uint64_t prf_slot_lock_place(struct prf_opened *opened, size_t at);

/* The system's own wait has no time limit, and we may not use a timer signal. So we sleep and
 * retry. All zeros starts a wait. */
struct prf_wait {
    uint64_t modified;
    uint32_t delay, idle, total; /* microseconds */
};

enum { PRF_LONGEST_WAIT = 10 }; /* seconds */

/* Sleeps, or returns false if it is time to give up. As a rule the counts can then go to a sibling,
 * so that is after a second in which the file does not change, or as soon as the program is told to
 * end. A file with no sibling has a `patience`: it may stay unchanged for that many seconds, and
 * the program gets its signals meanwhile. */
bool prf_back_off(struct prf_wait *wait, const struct prf_opened *opened);

/* Takes the writer lock. Never PRF_BUSY. */
enum prf_locking prf_wait_for_lock(struct prf_opened *opened, enum prf_lock_mode mode);

/* A path, its siblings and its parent directories. */

enum { PRF_DEFAULT_DIRECTORY_MODE = 0755, PRF_CONSECUTIVE_SIBLINGS = 99 };

#define PRF_SIBLING_TAG ".alt"

static inline const char *prf_path_shown(const struct prf_path *path)
{
    return path->text + path->shown_at;
}

/* Leaves only what the user gave, which is then relative to the working directory, as with stock.
 * False if that is all there was. */
bool prf_path_drop_directory(struct prf_path *path);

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

/* A hold is a descriptor that stays open between calls. It keeps a live slot's lock where the
 * slot's mapping cannot, and it keeps a pipe's reader waiting between the two writes of exit.
 *
 * The modules of a process share one for each file. The program may close or reuse the descriptor,
 * so it is checked before each use. */

struct prf_kept_file {
    struct prf_kept_file *next;
    struct prf_file_id id;
    uint32_t process, users;
    struct prf_file file;
};

/* This process's hold on a file, or NULL. */
struct prf_kept_file *prf_find_kept(const struct prf_call *call, struct prf_file_id id);

/* Makes `*hold` one on `opened`, or NULL if there can be none, and gives up what it was before. */
void prf_keep_open(const struct prf_call *call, struct prf_opened *opened,
                   struct prf_kept_file **kept);

void prf_release_kept(const struct prf_call *call, struct prf_kept_file **kept);

bool prf_mappings_keep_locks(struct prf_opened *opened);

/* Opening, locking, closing, setting aside and replacing files, whatever they hold. */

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
enum prf_path_relation { PRF_OWN_NAME, PRF_LINK_TO_IT, PRF_NAME_OF_ANOTHER };
enum prf_path_relation prf_path_relation(const struct prf_path *path,
                                         const struct prf_opened *opened);

/* Moves a damaged file from its own name to `damaged`, which no pattern for profiles matches. */
int prf_set_aside(const struct prf_path *path, const struct prf_opened *opened,
                  struct prf_path *damaged);

/* Makes `path` appear whole, by way of `temporary`. Unless `replace` is set, PRF_PRESENT if it is
 * there already. PRF_FORBIDDEN if that way is closed, so that the caller writes in place. */
struct prf_reply prf_write_atomically(const struct prf_call *call, const struct prf_path *path,
                                      struct prf_span contents, bool replace,
                                      struct prf_path *temporary);

/* A file's bytes in memory: mapped where that is safe, and otherwise a copy. */

struct prf_view {
    const struct prf_file *file;
    struct prf_span bytes; /* its data is NULL if there was no memory */
    size_t start;          /* their place in the file; zero but for a tail */
    bool mapped;
};

/* Fails only if the file cannot be read. */
int prf_view_open(struct prf_view *view, const struct prf_opened *opened, bool map);
/* The same for a copy of the file from `start` on. */
int prf_view_open_tail(struct prf_view *view, const struct prf_opened *opened, size_t start);
void prf_view_close(struct prf_view *view);

/* To be called on a part of the view before it is changed, and after. */
int prf_view_prepare(const struct prf_view *view, struct prf_span part);
int prf_view_commit(const struct prf_view *view, struct prf_span part);

static inline size_t prf_view_offset(const struct prf_view *view, const uint8_t *place)
{
    return view->start + ((uintptr_t)place - (uintptr_t)view->bytes.data);
}

/* Changes bytes that the file already has. */
int prf_overwrite(const struct prf_file *file, size_t at, struct prf_span bytes);

/* Makes the file longer, with zeros that have their disk space. */
int prf_extend(const struct prf_file *file, uint64_t size, uint64_t new_size);

#endif
