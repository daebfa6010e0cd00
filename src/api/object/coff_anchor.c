/* The section in which other modules find this one's shared state and default options. */
#include "api/api.h"
#include "os/windows/windows.h"

extern __typeof__(libprofile_default_options) libprofile_default_options __attribute__((weak));

void *prf_this_anchor = NULL;

__attribute__((used, section(PRF_ANCHOR_PE_SECTION))) static const struct prf_anchored anchored = {
    &prf_this_anchor, libprofile_default_options};
