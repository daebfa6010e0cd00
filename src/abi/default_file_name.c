#include "abi/this_module.h"

__attribute__((weak)) char __llvm_profile_filename[1] = "";
