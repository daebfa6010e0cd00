/* A few modules' records cannot go to a profile as they were linked. Such a module gets a table of
 * them in allocated memory, which all other code reads in their place. */
#ifndef PRF_CORE_STAND_IN_H
#define PRF_CORE_STAND_IN_H

#include "core/module.h"

/* Makes the table, in the format that the module has been given. False if there is no memory. */
bool prf_stand_in_make(struct prf_module *module);

/* Readers add up the records of a function, so counters that two of them share would count twice.
 * This leaves them to one. With no memory, the module stays as it is. */
void prf_stand_in_unshare(struct prf_module *module);

/* A new value for a field of a profile's records. */
struct prf_correction {
    size_t at; /* in the records */
    uintptr_t value;
};

/* Finds the next repeat, from record `*index` on, that still shares its counters in `written`, the
 * records of a whole profile of the module. */
bool prf_stand_in_next_correction(const struct prf_module *module,
                                  const struct prf_records *written, size_t *index,
                                  struct prf_correction *correction);

#endif
