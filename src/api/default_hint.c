/* The LLVM version if the program states none. */
#include "api/api.h"

__attribute__((weak)) const unsigned libprofile_llvm_major = 0;
