/* The profile's name if the compiler gave none. */
#include "api/api.h"

#if __STDC_HOSTED__ && defined(__ELF__)
/* It has no size, since GNU ld warns when a name from LTO replaces one of another size. */
__asm__(".pushsection .data\n"
        ".weak __llvm_profile_filename\n"
        ".hidden __llvm_profile_filename\n"
        "__llvm_profile_filename: .byte 0\n"
        ".popsection");
#else
__attribute__((weak)) char __llvm_profile_filename[1] = "";
#endif
