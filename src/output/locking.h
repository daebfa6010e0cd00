/* Opening files that other processes use too. */
#ifndef PRF_OUTPUT_LOCKING_H
#define PRF_OUTPUT_LOCKING_H

#include "output/name.h"

/* The places of a file's locks. Stock's lock covers the whole file, and so excludes ours. */
enum {
    PRF_WRITER_LOCK,   /* exclusive, while the file is read or changed */
    PRF_PRESENCE_LOCK, /* shared, for as long as a process needs the file not to be emptied */
    PRF_SLOT_LOCKS     /* plus a profile's offset: exclusive, while its counters are live */
};

enum { PRF_DEFAULT_DIRECTORY_MODE = 0755 };

struct prf_opened {
    struct prf_file file;
    struct prf_file_info info;
    bool created, locked;
};

/* Makes the directories that lead to the file `path`, which is changed and restored. */
int prf_make_parents(char *path, unsigned mode);

/* Opens a file, making it and its directories if need be. `info` is not set. */
int prf_open_or_create(struct prf_path *path, unsigned directory_mode, struct prf_opened *opened);

/* ETIMEDOUT if the holder seems stuck; ENOLCK if the file system has no locks. */
int prf_wait_for_lock(const struct prf_file *file, uint64_t place, enum prf_lock_mode mode);

/* Takes the writer lock, and sets `info` even if that fails with one of the two errors above. */
int prf_lock_for_writing(struct prf_opened *opened);

int prf_unlock_and_close(const struct prf_opened *opened);

/* Moves a damaged file to a name that no pattern for profiles matches, and says so. */
int prf_set_aside(const struct prf_path *path, const struct prf_opened *opened,
                  struct prf_path *scratch);

#endif
