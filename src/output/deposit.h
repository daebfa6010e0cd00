/* One write of counts to a file.
 *
 * Every file, plain, pool or live, is a series of profiles. Counts are added in place to a profile
 * of their module that can take them, and otherwise become a new profile at the end. */
#ifndef PRF_OUTPUT_DEPOSIT_H
#define PRF_OUTPUT_DEPOSIT_H

#include "core/subset.h"
#include "output/snapshot.h"
#include "output/view.h"

#define PRF_NOWHERE SIZE_MAX

/* Why a file took nothing, although no call failed. */
enum prf_refusal {
    PRF_ACCEPTED,
    PRF_FILE_DAMAGED,
    PRF_FILE_OF_OTHER_VERSION, /* no reader takes two versions in one file */
    PRF_FILE_OF_OTHER_MODULE,
    PRF_FILE_OF_OTHER_TRACE /* readers make one temporal trace of each file */
};

struct prf_deposit {
    const struct prf_module *module;
    const struct prf_format *format;
    struct prf_counts *counts;
    struct prf_span scratch;
    size_t value_limit;
    size_t page_size; /* if set, claim a slot: a profile whose counters can be mapped */
    size_t known_at;  /* the profile that this process last wrote to in this file */
    size_t sealed_at; /* a profile that is known to have the module's records and names */
    bool known_is_checked;
    bool pool;      /* the file outlasts runs, so all of it is checked */
    bool exclusive; /* other modules' profiles are a reason to refuse */
    bool sparse, may_map;

    /* Results. Counts may have been stored even if there was an error. */
    enum prf_refusal refusal;
    bool stored, appended, could_map;
    size_t profile_at;
    struct prf_layout layout;
};

/* `opened` is locked, or is this process's alone. An unverified module gets EAGAIN unless the file
 * already has its profile. */
int prf_deposit(struct prf_deposit *deposit, const struct prf_opened *opened);

#endif
