/* An open file that other processes use too, and its locks. */
#ifndef PRF_FILE_LOCK_H
#define PRF_FILE_LOCK_H

#include "os/features.h"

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
    bool held;        /* the descriptor is a hold's, and stays open */
    uint8_t patience; /* see prf_nap */
    bool knows_habits;
    unsigned habits;
};

bool prf_has_habit(struct prf_opened *opened, unsigned habit);

/* The place of the lock for the slot at `at`: past any data, where it would bar writes. */
uint64_t prf_slot_lock_place(struct prf_opened *opened, size_t at);

/* The system's own wait has no time limit, and we may not use a timer signal. So we sleep and
 * retry. All zeros starts a wait. */
struct prf_wait {
    uint64_t modified;
    uint32_t nap, idle, total; /* microseconds */
};

enum { PRF_LONGEST_WAIT = 10 }; /* seconds */

/* Sleeps, or returns false if it is time to give up. As a rule the counts can then go to a sibling,
 * so that is after a second in which the file does not change, or as soon as the program is told to
 * end. A file with no sibling has a `patience`: it may stay unchanged for that many seconds, and
 * the program gets its signals meanwhile. */
bool prf_nap(struct prf_wait *wait, const struct prf_opened *opened);

/* Takes the writer lock. Never PRF_BUSY. */
enum prf_locking prf_wait_for_lock(struct prf_opened *opened, enum prf_lock_mode mode);

#endif
