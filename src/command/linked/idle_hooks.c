/* All that PGO code calls. `libprofile run --pgo` links this, and no runtime, into a program that
 * could not write a profile anyway, such as one without libc. */

__attribute__((weak)) void __llvm_profile_instrument_target(void);
__attribute__((weak)) void __llvm_profile_instrument_memop(void);
__attribute__((weak)) void __llvm_profile_instrument_range(void);

void __llvm_profile_instrument_target(void) {}
void __llvm_profile_instrument_memop(void) {}
void __llvm_profile_instrument_range(void) {}
