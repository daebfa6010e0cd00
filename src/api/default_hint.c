#include "api/api.h"

__attribute__((weak)) const unsigned libprofile_llvm_major = 0;
