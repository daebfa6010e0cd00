/* The steps of prf_store. */
#ifndef PRF_STORE_PRIVATE_H
#define PRF_STORE_PRIVATE_H

#include "store/store.h"

/* Stepping through the profiles of a file, and telling what each is. Nothing is changed. */

enum prf_finding { PRF_DAMAGED, PRF_UNEXAMINED, PRF_FOREIGN, PRF_OWN, PRF_OWN_SPARSE };

/* Opens the profile at `at`. False if there is none. */
bool prf_scan_open(struct prf_profile *profile, struct prf_span file, size_t at);

/* Checks all of an opened profile. If `sealed`, it has the module's sizes, and its records and
 * names are taken to be the module's. With `trims`, a sparse one need not have all its names. */
enum prf_finding prf_scan_examine(struct prf_profile *profile, const struct prf_module *module,
                                  bool in_pool, bool sealed, bool trims);

/* Where the next profile starts, or the file ends. Value data that was not examined is skipped. */
size_t prf_scan_next(struct prf_profile *profile, struct prf_span file, bool examined);

/* Whether the counters and the bitmap of the profile at `at` have pages to themselves. */
bool prf_is_slot(const struct prf_layout *layout, size_t at, size_t page_size);

/* A number for a names section, from its size and its first bytes. It tells most profiles apart. */
enum { PRF_NAMES_SAMPLE = 256 };
uint64_t prf_fingerprint(struct prf_span names);

/* The tiny profile that stands in for one that is being appended. It counts nothing. */

enum { PRF_MAX_PLACEHOLDER_SIZE = 256 };

struct prf_placeholder {
    struct prf_layout layout;
    uint8_t bytes[PRF_MAX_PLACEHOLDER_SIZE];
    size_t size;
    size_t length_at, length_size; /* the field that makes it longer */
    uint8_t full_length[8];        /* that field, once the cover is as long as the draft */
};

/* `placeholder` starts as zeros, and the draft has been planned. */
void prf_make_placeholder(struct prf_placeholder *placeholder, const struct prf_write_plan *plan);

/* Whether a killed writer left this, or a module with no counters. */
bool prf_is_placeholder(const struct prf_profile *profile);

/* Comparing a large pool's records with the module's would cost every process more than all else.
 * So a writer that has compared them leaves a seal on the file, which spares later runs of the
 * same build. Any change to the file breaks the seal, as it holds the time of the last change. */

/* As stored, and small enough for an ext4 inode. Another layout needs another name. */
struct prf_seal {
    uint64_t modified, size; /* of the file */
    uint64_t profile_at;     /* the profile that has the module's records and names */
    uint32_t uses;
    uint8_t build_id[20];
};

/* Whether the module is large enough to gain from a seal, and has a build id to be known by. */
bool prf_is_worth_sealing(const struct prf_module *module);

/* True if the locked file has a seal that holds for the module. Otherwise `seal` is a new one. */
bool prf_seal_read(struct prf_seal *seal, const struct prf_module *module,
                   const struct prf_opened *opened);

/* Seals the file as it is now. A failure only costs the next run a comparison. */
void prf_seal_write(struct prf_seal *seal, size_t profile_at, const struct prf_file *file);

/* Checking a file, and choosing the profile in it that a request's counts go to. */

struct prf_search {
    const struct prf_request *request;
    const struct prf_subset *ran; /* the request's functions if it is sparse, else NULL */
    struct prf_opened *opened;
    const struct prf_view *view; /* if a tail, it starts with the profile at prf_search_start_of */
    size_t sealed_at;
};

struct prf_choice {
    enum prf_reason refusal;
    bool found, found_sparse;
    bool saw_own, saw_foreign;
    bool far; /* the search went beyond the first few profiles */
    struct prf_profile chosen, current;
    size_t missing_pairs; /* in the chosen one's value data */
    size_t end;           /* of the file, less what a killed writer left */
    size_t room;          /* to leave after a new profile, since an old one had too little */
    size_t sparse_bytes;  /* in this module's sparse profiles */
};

/* Where the search starts in a plain file of many profiles, if one is there: see prf_request. */
static inline size_t prf_search_start_of(const struct prf_request *request)
{
    return request->pool || !request->search_from    ? 0
           : request->last_written_at == PRF_NOWHERE ? request->search_from
                                                     : request->last_written_at;
}

/* `choice` starts as zeros. */
void prf_choose(const struct prf_search *search, struct prf_choice *choice);

static inline size_t prf_value_limit(const struct prf_module *module)
{
    return module->values->limit ? module->values->limit : PRF_MAX_SITE_VALUES;
}

/* Making a profile's value data longer, in place, so that a kill at any moment leaves the old
 * data or the new. Live counters may be mapped from the file, so it cannot be replaced.
 *
 * The tail of the profile, from the names on, is written again further along, hidden as slack of
 * the last value block. Raising the padding before the names switches to that copy in one store.
 * The same steps then bring the tail back to where it belongs. */

struct prf_growth {
    const struct prf_view *view;
    struct prf_span memory, values; /* the new value data */
    struct prf_span padding;        /* the header field, in the view */
    uint64_t old_padding;
    size_t names_at, values_at, copy_at, end; /* file offsets */
};

/* How far past the profile's header the file must be free, to add `pairs` pairs. */
size_t prf_growth_reach(const struct prf_profile *profile, size_t pairs);

/* Writes the hidden copy, with the tally added. After a failure the file reads as before. */
int prf_growth_prepare(struct prf_growth *growth, const struct prf_view *view,
                       const struct prf_profile *profile, const struct prf_value_list *value_list,
                       size_t pairs, size_t limit);

/* Switches to the copy in the view. The caller commits `growth->padding`. */
void prf_growth_switch(const struct prf_growth *growth);

/* Moves the tail back if `switched`, and frees the memory. A failure only wastes disk space. */
void prf_growth_finish(struct prf_growth *growth, bool switched);

/* The profile that this process last stored to in a file, reached without a view of the file. */

/* Destructors count in a few places, and reading and writing those costs a fraction of mapping the
 * file. Adds such a request to its trusted profile. PRF_AGAIN, and no change, for any other. */
struct prf_outcome prf_patch(const struct prf_opened *opened, const struct prf_request *request,
                             struct prf_span scratch);

#endif
