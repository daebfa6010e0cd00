/* Adding counts to one open file. Nothing here knows of names or options. */
#ifndef PRF_STORE_H
#define PRF_STORE_H

#include "file/file.h"
#include "profile/profile.h"

#define PRF_NOWHERE SIZE_MAX

/* A module's slots take at most this much of a file, but it may always have a few. */
enum { PRF_MAX_SLOT_BYTES = 128 * 1024 * 1024, PRF_MIN_SLOTS = 8 };

struct prf_counts {
    struct prf_array array[PRF_ARRAYS];
    /* If NULL, the module's own values, which only an append can take. */
    const struct prf_value_list *value_list;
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

    const struct prf_array *clear_after; /* zeroed as soon as the counts are stored; may be NULL */
    bool claim;                          /* the profile is to be a slot that nobody has */
    bool pool;                           /* the file outlasts runs, so all of it is checked */
    bool persistent;   /* this run did not have to empty it, so the next may not */
    bool one_module;   /* other modules' profiles are a reason to refuse */
    bool just_checked; /* the profile at `last_written_at` was checked moments ago */
    bool append_only;  /* append, whatever the file holds */
    bool unlocked;     /* others may be appending: touch only `last_written_at` */
    bool sparse, may_map, may_seal;
    struct prf_names *trim; /* if set, a sparse profile has only its own functions' names */
};

/* These two are one byte each, so that an outcome is returned in one register. */
enum __attribute__((packed)) prf_verdict {
    PRF_STORED,
    PRF_AGAIN,     /* with no reason, the file has changed; with one, the caller has work to do */
    PRF_ELSEWHERE, /* this file cannot take the counts */
    PRF_FAILED
};

enum __attribute__((packed)) prf_reason {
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
    PRF_NO_SLOT,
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

/* Every file is a series of profiles. The counts are added in place to one of their module that can
 * take them, or else appended as a new one. `opened` is locked or ours alone, unless the request
 * says `unlocked`, and its `info` is up to date. If only a sample of the module's records has been
 * checked, nothing is appended: the reason is then PRF_ONLY_SAMPLED. */
struct prf_outcome prf_store(struct prf_opened *opened, const struct prf_request *request,
                             struct prf_placement *placement);

/* Whether a process might have a part of the file mapped. */
bool prf_may_have_slot(struct prf_span file, size_t page_size);

/* Whether the profile that was stored at `at` still seems to be there. */
bool prf_is_still_there(const struct prf_opened *opened, size_t at, uint64_t fingerprint,
                        struct prf_span scratch);

struct prf_file_end {
    size_t size;     /* of the file so far */
    size_t room;     /* zeros to leave after the profile */
    bool persistent; /* the next run is not expected to empty the file */
};

/* Lays the plan out at the file's end, and writes it. On failure the file is cut back. */
int prf_append(const struct prf_file *file, struct prf_file_end end, struct prf_write_plan *plan,
               struct prf_span scratch);

/* The same for a file without locks: one write in append mode, which a kill can cut short. */
int prf_append_at_once(const struct prf_file *file, size_t size, struct prf_write_plan *plan,
                       struct prf_span scratch);

#endif
