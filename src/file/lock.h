/* An open file that other processes use too, and its locks. */
#ifndef PRF_FILE_LOCK_H
#define PRF_FILE_LOCK_H

#include "os/features.h"

/* The places of a file's locks. Stock's lock covers the whole file, and so excludes ours. */
enum {
    PRF_WRITER_LOCK,   /* exclusive, while the file is read or changed */
    PRF_PRESENCE_LOCK, /* shared, for as long as a process needs the file not to be emptied */
    PRF_SLOT_LOCKS     /* plus a profile's offset: exclusive, while its counters are live */
};

struct prf_opened {
    struct prf_file file;
    struct prf_file_info info;
    bool created;
    bool locked; /* we have the writer lock */
    bool held;   /* the descriptor is a hold's, and stays open */
    bool knows_habits;
    unsigned habits;
};

bool prf_has_habit(struct prf_opened *opened, unsigned habit);

/* Where one of those locks really lies: past any data, if it would bar writes while it lasts. */
uint64_t prf_lock_place(struct prf_opened *opened, uint64_t place);

/* The system's own wait has no time limit, and a guest may not use a timer signal. All zeros starts
 * a wait. A nap is refused once the file has not changed for a second, or after ten in all. */
struct prf_wait {
    uint64_t modified;
    uint32_t nap, idle, total; /* microseconds */
};
bool prf_nap(struct prf_wait *wait, const struct prf_file *file);

/* Never PRF_BUSY. */
enum prf_locking prf_wait_for_lock(struct prf_opened *opened, uint64_t place,
                                   enum prf_lock_mode mode);

#endif
