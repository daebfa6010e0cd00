/* The pointer to the shared state, in a section where other modules find it. */
#include "api/api.h"

__attribute__((used, section("__DATA," PRF_ANCHOR_SECTION))) void *prf_this_anchor = NULL;
