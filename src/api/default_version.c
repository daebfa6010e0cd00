/* The raw version if the compiler gave none. */
#include "api/api.h"

PRF_IN_DATA __attribute__((weak)) uint64_t __llvm_profile_raw_version = 0;
