/* Callers free this result, so it is the one use of malloc, and is linked only by them. */
#include "abi/this_module.h"
#include "output/client.h"

#include <stdlib.h>

const char *__llvm_profile_get_filename(void)
{
    char *const name = malloc(PRF_MAX_PATH + 1);
    if (name)
        prf_get_file_name(&prf_this_client, name);
    return name;
}
