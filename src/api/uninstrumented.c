#include "api/api.h"

PRF_WARM bool prf_this_may_be_uninstrumented;
