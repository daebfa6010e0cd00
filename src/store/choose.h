/* Checking a file, and choosing the profile in it that a request's counts go to. */
#ifndef PRF_STORE_CHOOSE_H
#define PRF_STORE_CHOOSE_H

#include "core/subset.h"
#include "file/view.h"
#include "store/request.h"

struct prf_search {
    const struct prf_request *request;
    const struct prf_subset *ran; /* the request's functions if it is sparse, else NULL */
    struct prf_opened *opened;
    const struct prf_view *view; /* if a tail, it starts with the profile at prf_lead_of */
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
static inline size_t prf_lead_of(const struct prf_request *request)
{
    return request->pool || !request->hint_at ? 0
           : request->known_at == PRF_NOWHERE ? request->hint_at
                                              : request->known_at;
}

/* `choice` starts as zeros. */
void prf_choose(const struct prf_search *search, struct prf_choice *choice);

static inline size_t prf_value_limit(const struct prf_module *module)
{
    return module->values->limit ? module->values->limit : PRF_MAX_SITE_VALUES;
}

#endif
