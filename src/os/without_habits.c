/* Nothing is known of a file system. */
#include "os/features.h"

unsigned prf_os_habits(const struct prf_file *file)
{
    (void)file;
    return 0;
}
