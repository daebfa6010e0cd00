/* Adding counts to one open file. Nothing here knows of names or options. */
#ifndef PRF_STORE_H
#define PRF_STORE_H

#include "file/file.h"
#include "profile/profile.h"

/* What a store is asked to do, and what comes of it. */

#define PRF_NOWHERE SIZE_MAX

struct prf_counts {
    struct prf_array array[PRF_ARRAYS];
    struct prf_value_list
        *value_list; /* if NULL, the values that the module has; only an append takes those */
};

struct prf_request {
    const struct prf_module *module;
    const struct prf_format *format;
    struct prf_counts counts;
    struct prf_span scratch;
    size_t page_size;

    size_t last_written_at; /* the profile that this process last stored to in this file */
    size_t slot_at;         /* a slot that this process has, or has just had, in it */
    /* Modules take their turns in the same order each time. So in a plain file of many, the search
     * goes on from the profile that the last one chose. */
    size_t search_from;

    const struct prf_array
        *clear_after;  /* if set, areas to clear the moment that the counts are stored */
    bool claim;        /* the profile is to be a slot that nobody has */
    bool pool;         /* the file outlasts runs, so all of it is checked */
    bool persistent;   /* no run has had to empty it */
    bool one_module;   /* other modules' profiles are a reason to refuse */
    bool just_checked; /* the known profile was checked moments ago */
    bool append_only;  /* append, whatever the file holds */
    bool unlocked;     /* others may be appending, so only the known profile is touched */
    bool sparse, may_map, may_seal;
    struct prf_names *trim; /* if set, a sparse profile has only its own functions' names */
};

enum prf_verdict {
    PRF_STORED,
    PRF_AGAIN,     /* with no reason, the file has changed; with one, the caller has work to do */
    PRF_ELSEWHERE, /* this file cannot take the counts */
    PRF_FAILED
};

enum prf_reason {
    PRF_NO_REASON,
    PRF_FILE_DAMAGED,
    PRF_OTHER_VERSION, /* no reader takes two versions in one file */
    PRF_OTHER_MODULE,
    PRF_OTHER_TRACE, /* readers make one temporal trace of each file */
    PRF_LOCK_STUCK,
    PRF_NO_LOCKS,
    PRF_NOT_OURS,
    PRF_ONLY_SAMPLED,
    PRF_SLOT_LOST,
    PRF_OUT_OF_REACH
};

/* PRF_STORED can come with an error too, if new values had no room. */
struct prf_outcome {
    enum prf_verdict verdict;
    enum prf_reason reason;
    int error;
};

static inline struct prf_outcome prf_stored_unless(int error)
{
    return (struct prf_outcome){error ? PRF_FAILED : PRF_STORED, PRF_NO_REASON, error};
}

struct prf_placement {
    size_t at, array_at[PRF_ARRAYS]; /* file offsets of the profile and its counts */
    size_t search_from;
    uint64_t fingerprint; /* see prf_fingerprint */
    bool appended;
    bool copied; /* a mapping would have served better */
    bool capped; /* a counter was beyond what readers take */
};

/* Putting counts in one open file. Nothing here knows of names or options.
 *
 * Every file, plain, pool or live, is a series of profiles. Counts are added in place to a profile
 * of their module that can take them, and otherwise are appended as a new one. */

/* `opened` is locked or ours alone, unless the request is unguarded, and its `info` is up to date.
 * A module that is unverified is only ever added. */
struct prf_outcome prf_store(struct prf_opened *opened, const struct prf_request *request,
                             struct prf_placement *placement);

/* Whether a process might have a part of the file mapped. */
bool prf_may_have_slot(struct prf_span file, size_t page_size);

/* Whether the profile that was stored at `at` still seems to be there. */
bool prf_is_still_there(const struct prf_opened *opened, size_t at, uint64_t fingerprint,
                        struct prf_span scratch);

/* Adding a profile to the end of a file, which stays readable if we are killed at any moment.
 *
 * Readers skip zeros between profiles and bytes that a profile calls padding, and a write within
 * one page happens whole or not at all. So a tiny profile, the cover, goes first and is stretched
 * over the space; the body is written underneath; and the real first page replaces the cover. */

struct prf_file_end {
    size_t size;     /* of the file so far */
    size_t room;     /* zeros to leave after the profile */
    bool persistent; /* the next run is not expected to empty the file */
};

/* Plans the draft, which gets its start, and writes it. On failure the file is cut back to its
 * size.  */
int prf_append(const struct prf_file *file, struct prf_file_end end, struct prf_write_plan *plan,
               struct prf_span scratch);

/* The same for a file without locks: one write to wherever its end is by then, which a kill can
 * cut. */
int prf_append_at_once(const struct prf_file *file, size_t size, struct prf_write_plan *plan,
                       struct prf_span scratch);

#endif
