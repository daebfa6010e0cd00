/* Writing what all modules have run since the last checkpoint to one small file. */
#ifndef PRF_OUTPUT_CHECKPOINT_H
#define PRF_OUTPUT_CHECKPOINT_H

#include "output/output.h"

/* Comes with PRF_CHECKPOINT, once for each step. No interval ends until the file is whole. Copies
 * of the runtime share this layout. */
struct prf_checkpoint {
    uint32_t step, version; /* the newest raw version that a module writes */
    int32_t descriptor, error;
    uint64_t size;                 /* of the file so far */
    const char *obstacle, *module; /* why there can be no checkpoint, and whose fault that is */
};

/* Returns 0, or -1 after saying why. */
int prf_make_checkpoint(const struct prf_call *call, struct prf_output *output, const char *path);

/* One module's part in that. */
void prf_take_part(const struct prf_call *call, struct prf_output *output,
                   struct prf_checkpoint *checkpoint);

#endif
