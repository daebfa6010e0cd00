/* Finding out which function of another module a call target is. */
#ifndef PRF_OUTPUT_TARGETS_H
#define PRF_OUTPUT_TARGETS_H

#include "output/output.h"

/* Comes with PRF_IDENTIFY. The member that has a function at the address fills in the rest, which
 * is good until the call ends. Copies of the runtime share this layout. */
struct prf_identity {
    uint64_t address, variant;
    struct prf_span name;
    uint64_t name_hash, code_hash;
    uint32_t counter_count, bitmap_size;
    uint16_t sites[LIBPROFILE_VALUE_KINDS];
};

static inline bool prf_names_targets(const struct prf_output *output)
{
    return output->options.whole_process && output->module->traits.has_sites &&
           !prf_is_temporal(output->module);
}

void prf_identify(struct prf_output *output, struct prf_identity *identity);

/* Moves the calls into other modules from `tally` to an annex. False if there is none. */
bool prf_annex_calls(const struct prf_call *call, struct prf_output *output,
                     struct prf_tally *tally, struct prf_annex *annex);

/* `leaving` is about to be unloaded, after which its addresses will mean nothing, or something
 * else. */
void prf_keep_targets_in(const struct prf_call *call, struct prf_output *output,
                         struct prf_member *leaving);

void prf_free_targets(struct prf_output *output);

#endif
