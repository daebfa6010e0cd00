/* All that PGO code calls. `libprofile run --pgo` links this, and no runtime, into a program that
 * could not write a profile anyway, such as one without libc. */
#include <stdint.h>

__attribute__((weak)) void __llvm_profile_instrument_target(void);
__attribute__((weak)) void __llvm_profile_instrument_memop(void);
__attribute__((weak)) void __llvm_profile_instrument_range(void);

/* libtool's trial of nm declares all that an object defines, in a file that is instrumented too.
 * The linker then drops both definitions of these, and does not look in an archive for another. */
__attribute__((weak)) uint64_t __llvm_profile_raw_version = 0;
__attribute__((weak)) char __llvm_profile_filename[1] = "";

void __llvm_profile_instrument_target(void) {}
void __llvm_profile_instrument_memop(void) {}
void __llvm_profile_instrument_range(void) {}
