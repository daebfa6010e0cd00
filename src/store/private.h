/* The steps of prf_store, by source file. */
#ifndef PRF_STORE_PRIVATE_H
#define PRF_STORE_PRIVATE_H

#include "store/store.h"

/* ---- scan.c ---- */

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

/* Whether this is the placeholder of an append that was killed, or a module with no counters. */
bool prf_is_placeholder(const struct prf_profile *profile);

/* ---- seal.c ---- */

/* An extended attribute, small enough for an ext4 inode. Another layout needs another name. */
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

/* ---- choose.c ---- */

struct prf_search {
    const struct prf_request *request;
    const struct prf_subset *ran; /* the request's functions if it is sparse, else NULL */
    struct prf_opened *opened;
    const struct prf_view *view; /* may begin at prf_search_start_of */
    size_t sealed_at;
};

struct prf_choice {
    enum prf_reason refusal;
    bool found, found_sparse;
    bool saw_own, saw_foreign;
    bool far; /* the search went beyond the first few profiles */
    struct prf_profile chosen, current;
    struct prf_value_list values; /* the request's, translated for the chosen one; to be freed */
    bool has_values;
    size_t missing_pairs;     /* in the chosen one's value data */
    size_t end;               /* of the file, less what a killed writer left */
    size_t room;              /* to leave after a new profile, since an old one had too little */
    size_t sparse_bytes;      /* in this module's sparse profiles */
    size_t slots, slot_bytes; /* this module's, as far as the search went */
};

/* Where the search starts in a plain file of many profiles, if a profile begins there. */
static inline size_t prf_search_start_of(const struct prf_request *request)
{
    return request->pool || !request->search_from    ? 0
           : request->last_written_at == PRF_NOWHERE ? request->search_from
                                                     : request->last_written_at;
}

/* Checks the file, and looks for a profile that can take the counts. `choice` starts as zeros. */
void prf_choose(const struct prf_search *search, struct prf_choice *choice);

static inline size_t prf_value_limit(const struct prf_module *module)
{
    return module->values->limit ? module->values->limit : PRF_MAX_SITE_VALUES;
}

/* ---- grow.c ---- */

struct prf_growth {
    const struct prf_view *view;
    struct prf_span memory, values;           /* the new value data */
    struct prf_span padding;                  /* the header field, in the view */
    uint64_t old_padding, new_padding;        /* storing the second there switches to the copy */
    size_t names_at, values_at, copy_at, end; /* file offsets */
};

/* How far past the profile's header the file must be free, to add `pairs` pairs. */
size_t prf_growth_reach(const struct prf_profile *profile, size_t pairs);

/* Writes the hidden copy, with `values` added. After a failure the file reads as before. Either way
 * the caller releases `growth->memory`. */
int prf_growth_prepare(struct prf_growth *growth, const struct prf_view *view,
                       const struct prf_profile *profile, const struct prf_value_list *values,
                       size_t pairs, size_t limit);

/* After the switch, moves the data back to its place. A failure only wastes disk space. */
void prf_growth_move_back(const struct prf_growth *growth);

/* ---- patch.c ---- */

/* Adds what destructors counted to the profile that was just written, with a few reads and writes,
 * which cost less than a mapping. PRF_AGAIN, and no change, for any other request. */
struct prf_outcome prf_patch(const struct prf_opened *opened, const struct prf_request *request,
                             struct prf_span scratch);

#endif
