/* The two public calls that share a FILE or malloc's memory with the program. */
#include "api/api.h"
#include "output/client.h"

#include <stdlib.h>

const char prf_libc_api = 0; /* start-up refers to this, so that the linker takes the file */

int __llvm_profile_set_file_object(FILE *file, int merge)
{
    return prf_set_stream(&prf_this_module_info, file, merge != 0);
}

/* Callers free this result, so it is the one use of malloc. */
const char *__llvm_profile_get_filename(void)
{
    return prf_get_file_name(&prf_this_module_info, malloc(PRF_MAX_PATH + 1));
}
