/* Readers name a call target only by a record of the same profile. So calls into other modules go
 * to an annex: a small module of our own making, with the callers' and the callees' records and
 * names, no counts, and those calls as its values. Its addresses are the same in every run. */
#ifndef PRF_CORE_ANNEX_H
#define PRF_CORE_ANNEX_H

#include "core/names.h"
#include "core/tally.h"

/* The functions of other modules that a module is known to call. All zeros is none. */
struct prf_callees {
    struct prf_list records, names;
};

/* The token of a function, which is added if it is new. Zero if there is no memory. */
uint64_t prf_callee_token(struct prf_callees *callees, const struct prf_record *record,
                          struct prf_span name);
size_t prf_callee_count(const struct prf_callees *callees);
bool prf_is_token(const struct prf_callees *callees, uint64_t value);
void prf_callees_free(struct prf_callees *callees);

/* Gives a call target's token, or zero to leave it as it is. */
typedef uint64_t prf_tokeniser(void *context, uint64_t address);

/* These put tokens in place of call targets, adding up those that then are equal at a site. */
void prf_tokenise_module(const struct prf_module *module, prf_tokeniser *token_of, void *context);
void prf_tokenise_tally(struct prf_tally *tally, prf_tokeniser *token_of, void *context);

struct prf_annex {
    struct prf_module module;
    struct prf_tally tally;
    struct prf_list records, names;
};

/* Moves the calls of tokens from `tally`, which is the module's for `format`, to an annex that is
 * all zeros. False, with the tally as it was, if there are none or there is no memory. */
bool prf_annex_make(struct prf_annex *annex, struct prf_tally *tally,
                    const struct prf_module *module, const struct prf_format *format,
                    struct prf_names *names, const struct prf_callees *callees);
void prf_annex_free(struct prf_annex *annex);

#endif
