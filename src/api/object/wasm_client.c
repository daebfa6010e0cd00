/* What a WASI module tells the runtime about itself. There is no live mode here. */
#include "api/api.h"
#include "output/client.h"

extern __typeof__(libprofile_default_options) libprofile_default_options __attribute__((weak));

void *prf_this_anchor;

const struct prf_module_info prf_this_module_info = {
    .binary = &prf_this_binary,
    .anchor = &prf_this_anchor,
    .read_variable = PRF_GETENV,
    .file_name = __llvm_profile_filename,
    .default_options = libprofile_default_options,
};
