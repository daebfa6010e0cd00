/* Nothing is kept beside a file's contents. */
#include "os/features.h"

uint64_t prf_os_birth(const struct prf_file *file)
{
    (void)file;
    return 0;
}

bool prf_os_touch(const char *path)
{
    (void)path;
    return false;
}

bool prf_os_set_modified(const struct prf_file *file, uint64_t nanoseconds)
{
    (void)file, (void)nanoseconds;
    return false;
}

bool prf_os_set_attribute(const struct prf_file *file, const char *name, const void *value,
                          size_t size)
{
    (void)file, (void)name, (void)value, (void)size;
    return false;
}

bool prf_os_get_attribute(const struct prf_file *file, const char *name, void *value, size_t size)
{
    (void)file, (void)name, (void)value, (void)size;
    return false;
}
