#include "abi/this_module.h"

PRF_WARM __attribute__((weak)) char __llvm_profile_filename[1] = "";
