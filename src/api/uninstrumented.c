#include "api/api.h"

PRF_IN_DATA bool prf_this_may_be_uninstrumented;
