#include "os/posix/posix.h"

#include <mach-o/loader.h>
#include <unistd.h>

uint32_t prf_os_process_id(void)
{
    return (uint32_t)getpid();
}

size_t prf_os_page_size(void)
{
    return (size_t)getpagesize();
}

int prf_os_working_directory(char *path, size_t capacity)
{
    return getcwd(path, capacity) ? 0 : errno;
}

bool prf_os_is_set_id(void)
{
    return issetugid() != 0;
}

bool prf_is_main_program(const void *image)
{
    const struct mach_header_64 *const header = image;
    return header->filetype == MH_EXECUTE;
}

bool prf_os_runs_in_main_program(void)
{
    extern const uint8_t __dso_handle[];
    return prf_is_main_program(__dso_handle);
}

/* A library's calls are bound to libSystem, whatever the program defines. */
bool prf_os_program_keeps_variables(void)
{
    return false;
}

/* A library may have been loaded at any time. */
bool prf_is_first_environment(char *const *list)
{
    (void)list;
    return prf_os_runs_in_main_program();
}

/* Stock writes no id into profiles here. */
struct prf_span prf_build_id(const void *image)
{
    (void)image;
    return (struct prf_span){0};
}

/* Nothing is known of a file system. */
unsigned prf_os_file_system_flags(const struct prf_file *file)
{
    (void)file;
    return 0;
}

/* A module's file cannot be found. */
const char *prf_os_module_path(const void *image)
{
    (void)image;
    return NULL;
}
