/* A member of its own, so that gcov can set this without linking the profile's file calls. */
#include "api/api.h"

PRF_IN_DATA bool prf_this_may_be_uninstrumented;
