/* LIBPROFILE_OPTIONS. */
#ifndef PRF_GUEST_OPTIONS_H
#define PRF_GUEST_OPTIONS_H

#include "format/bytes.h"

/* Zero is every option's default. */
struct prf_options {
    uint32_t help, verbose, raw_version, live, whole_process, sparse, trim, keep, atomic,
        dump_signal;
    uint32_t leaves_environment; /* environment=0 */
};

/* Applies every valid item of `text`, which may be NULL. Returns the number of the others, and
 * with `complain` names each. */
size_t prf_options_parse(struct prf_options *options, const char *text, bool complain);

void prf_options_print_help(void);

/* Reads a decimal number that blanks may surround. One above a million counts as a million. */
bool prf_parse_number(const char *text, uint32_t *number);

#endif
