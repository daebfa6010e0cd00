/* Opening, locking, viewing and replacing a file, whatever is in it. */
#ifndef PRF_FILE_H
#define PRF_FILE_H

#include "process/process.h"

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
    bool stays_open;  /* the descriptor belongs to a prf_kept_file */
    bool mapped;      /* a part of it stays mapped after the close */
    uint8_t patience; /* see prf_back_off */
    bool knows_system_flags;
    unsigned system_flags;
};

bool prf_has_system_flag(struct prf_opened *opened, unsigned flag);

/* The byte to lock for the slot at `at`. Where locks bar writes, it lies past any data. */
uint64_t prf_slot_lock_place(struct prf_opened *opened, size_t at);

/* A wait for a lock. F_SETLKW has no time limit, and the program owns the timer signals, so we
 * sleep and retry. It starts as zeros. */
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

/* Waits for the writer lock, and sets `locked`. Never PRF_BUSY. Leaves `info` out of date. */
enum prf_locking prf_lock(struct prf_opened *opened, enum prf_lock_mode mode);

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

/* `path` itself if `number` is zero. Otherwise `space`, with both put before the extension. */
struct prf_path *prf_path_numbered(struct prf_path *path, const char *tag, uint64_t number,
                                   struct prf_path *space);

/* Makes the directories that lead to the file `path`, which is changed and restored. */
int prf_make_parents(char *path, unsigned mode);

/* If so, a relative name is used as it is: the full path may be too long or not searchable. */
bool prf_is_working_directory(struct prf_file_id directory);

/* A descriptor that stays open between calls. It keeps a live slot's lock where the slot's mapping
 * cannot, and keeps a pipe's reader waiting between the two writes of exit. The modules of a
 * process share one for each file. The program may close or reuse it, so each use checks it. */

struct prf_kept_file {
    struct prf_kept_file *next;
    struct prf_file_id id;
    uint32_t process, users;
    struct prf_file file;
};

/* NULL unless this process keeps the file open and the descriptor still leads to it. */
struct prf_kept_file *prf_find_kept(const struct prf_call *call, struct prf_file_id id);

/* Releases `*kept`, and points it at a kept file for `opened`, or at NULL if that fails. */
void prf_keep_open(const struct prf_call *call, struct prf_opened *opened,
                   struct prf_kept_file **kept);

void prf_release_kept(const struct prf_call *call, struct prf_kept_file **kept);

bool prf_mappings_keep_locks(struct prf_opened *opened);

/* Brings `info` up to date. Opening leaves it empty. */
static inline int prf_examine(struct prf_opened *opened)
{
    return prf_os_file_info(&opened->file, &opened->info);
}

/* PRF_OPEN_EITHER makes the file's directories too, and sets `created`. */
struct prf_reply prf_open(const struct prf_call *call, struct prf_path *path,
                          enum prf_open_mode mode, unsigned directory_mode,
                          struct prf_opened *opened);

/* The same for the file behind one of the program's descriptors, if that is still `id`. */
int prf_open_borrowed(const struct prf_call *call, int descriptor, struct prf_file_id id,
                      struct prf_opened *opened);

/* Whether a process has a slot of the file locked. Cutting the file would bring that one SIGBUS.
 * The answer holds while we have the writer lock. */
bool prf_has_live_slot(const struct prf_call *call, struct prf_opened *opened);

void prf_unlock(struct prf_opened *opened);
/* Returns `error`, or if that is zero the error of closing. */
int prf_close(struct prf_opened *opened, int error);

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
    size_t start;          /* their offset in the file */
    bool mapped;
};

/* Fails only if the file cannot be read. The caller releases `view->bytes`. */
int prf_view_open(struct prf_view *view, const struct prf_opened *opened, bool map);
/* The same for a copy of the file from `start` on. */
int prf_view_open_tail(struct prf_view *view, const struct prf_opened *opened, size_t start);

/* Call the first before changing a part of the view: it fails where a store would raise SIGBUS.
 * Call the second afterwards: it writes a copy back. */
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
