#include "api/api.h"

PRF_WARM __attribute__((weak)) uint64_t __llvm_profile_raw_version = 0;
