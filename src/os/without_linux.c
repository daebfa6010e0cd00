#include "os/features.h"

/* Nothing is kept beside a file's contents. */

uint64_t prf_os_creation_time(const struct prf_file *file)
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

/* Nothing is known of a process's parent or its sandbox. */

uint32_t prf_os_filters(void)
{
    return 1;
}

bool prf_os_is_cloned(void)
{
    return false;
}

bool prf_os_has_own_memory(void)
{
    return true;
}

int32_t prf_os_suspend_parent_death_signal(void)
{
    return 0;
}

bool prf_os_restore_parent_death_signal(int32_t parent, bool deliver)
{
    (void)parent, (void)deliver;
    return false;
}

/* No say in which pages and blocks exist, and no knowledge of it. */

bool prf_os_can_store(struct prf_span memory)
{
    (void)memory;
    return true;
}

void prf_prefault(struct prf_span memory, size_t size)
{
    (void)memory, (void)size;
}

bool prf_os_reserve(const struct prf_file *file, uint64_t at, uint64_t size)
{
    (void)file, (void)at, (void)size;
    return false;
}

bool prf_find_written_pages(struct prf_span section, const void *image, const void *written,
                            struct prf_span scratch, prf_range_visitor *visit, void *context)
{
    (void)section, (void)image, (void)written, (void)scratch, (void)visit, (void)context;
    return false;
}
