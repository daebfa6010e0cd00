/* A module's file cannot be found. */
#include "os/features.h"

const char *prf_os_module_path(const void *image)
{
    (void)image;
    return NULL;
}
