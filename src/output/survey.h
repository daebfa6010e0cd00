/* Checking a file, and choosing the profile in it that a deposit goes to. Nothing is changed. */
#ifndef PRF_OUTPUT_SURVEY_H
#define PRF_OUTPUT_SURVEY_H

#include "output/deposit.h"

struct prf_survey {
    enum prf_refusal refusal;
    bool found, found_sparse;
    struct prf_profile home;
    size_t missing_pairs; /* in the home's value data */
    size_t end;           /* of the file, less what a killed writer left */
    size_t room;          /* to leave after a new profile, since an old one had too little */
    size_t sparse_bytes;  /* in this module's sparse profiles */
};

/* `ran` lists the deposit's functions if it is sparse, and is otherwise NULL. */
void prf_survey(struct prf_survey *survey, const struct prf_deposit *deposit,
                const struct prf_subset *ran, const struct prf_view *view);

#endif
