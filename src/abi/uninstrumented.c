#include "abi/this_module.h"

bool prf_this_may_be_uninstrumented;
