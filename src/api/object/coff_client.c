/* What a COFF module that writes files tells the runtime about itself. */
#include "api/api.h"
#include "os/windows/windows.h"
#include "output/client.h"

/* Weak references only: a default of ours could win over the compiler's bias, and hide it. */
extern int64_t __llvm_profile_counter_bias __attribute__((weak));
extern int64_t __llvm_profile_bitmap_bias __attribute__((weak));

/* This yields to the compiler's, whichever is linked first. */
__attribute__((weak)) char __llvm_profile_filename[1] = "";

/* The calls in coff_libc_api.c are linked only if the program makes them. */
const char prf_libc_api = 0;

static const char *options_of(const void *image)
{
    const struct prf_anchored *const anchored = prf_anchored_in(image);
    return anchored && anchored->default_options ? anchored->default_options() : NULL;
}

/* A DLL without default options takes the EXE's, although the EXE has not started yet. */
static const char *default_options(void)
{
    const char *const own = options_of(PRF_IMAGE);
    return own ? own : options_of(GetModuleHandleW(NULL));
}

const struct prf_module_info prf_this_module_info = {
    .binary = &prf_this_binary,
    .anchor = &prf_this_anchor,
    .file_name = __llvm_profile_filename,
    .default_options = default_options,
    .bias = {&__llvm_profile_counter_bias, &__llvm_profile_bitmap_bias},
};
