#include "api/api.h"

__attribute__((used, section("__DATA," PRF_ANCHOR_SECTION))) void *prf_this_anchor = NULL;
