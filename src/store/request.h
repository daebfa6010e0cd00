/* What a store is asked to do, and what comes of it. */
#ifndef PRF_STORE_REQUEST_H
#define PRF_STORE_REQUEST_H

#include "core/names.h"
#include "core/tally.h"

#define PRF_NOWHERE SIZE_MAX

struct prf_counts {
    struct prf_area area[PRF_AREAS];
    struct prf_tally
        *tally; /* if NULL, the values that the module has; only an append takes those */
};

struct prf_request {
    const struct prf_module *module;
    const struct prf_format *format;
    struct prf_counts counts;
    struct prf_span scratch;
    size_t page_size;

    size_t known_at; /* the profile that this process last stored to in this file */
    size_t slot_at;  /* a slot that this process has, or has just had, in it */
    /* Modules take their turns in the same order each time. So in a plain file of many, the search
     * goes on from the profile that the last one chose. */
    size_t hint_at;

    const struct prf_area *drain; /* if set, areas to clear the moment that the counts are stored */
    bool claim;                   /* the profile is to be a slot that nobody has */
    bool pool;                    /* the file outlasts runs, so all of it is checked */
    bool lasting;                 /* no run has had to empty it */
    bool exclusive;               /* other modules' profiles are a reason to refuse */
    bool trusted;                 /* the known profile was checked moments ago */
    bool blind;                   /* append, whatever the file holds */
    bool unguarded; /* others may be appending, so only the known profile is touched */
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
    PRF_UNVERIFIED,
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
    size_t at, area_at[PRF_AREAS]; /* file offsets of the profile and its counts */
    size_t hint_at;
    uint64_t fingerprint; /* see prf_fingerprint */
    bool appended;
    bool copied; /* a mapping would have served better */
    bool capped; /* a counter was beyond what readers take */
};

#endif
