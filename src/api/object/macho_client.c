/* What a Mach-O module that writes files tells the runtime. LLVM gives it no counter bias. */
#include "api/api.h"
#include "output/client.h"

/* Mach-O has no weak reference that may stay undefined. */
__attribute__((weak)) const char *libprofile_default_options(void)
{
    return NULL;
}

const struct prf_module_info prf_this_module_info = {
    .binary = &prf_this_binary,
    .anchor = &prf_this_anchor,
    .read_variable = PRF_GETENV,
    .file_name = __llvm_profile_filename,
    .default_options = libprofile_default_options,
};
