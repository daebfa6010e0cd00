/* What one profile in a file is to a deposit. Nothing is changed. */
#ifndef PRF_OUTPUT_EXAMINE_H
#define PRF_OUTPUT_EXAMINE_H

#include "output/deposit.h"

enum prf_finding { PRF_DAMAGED, PRF_UNEXAMINED, PRF_OTHER, PRF_OWN, PRF_OWN_SPARSE };

/* Checks a profile that has been opened. If `sealed`, it has the module's sizes, and its records
 * and names are taken to be the module's. */
enum prf_finding prf_examine(const struct prf_deposit *deposit, struct prf_profile *profile,
                             bool sealed);

#endif
