#include "os/anchor.h"
#include "os/posix.h"

#include <mach-o/dyld.h>
#include <mach-o/loader.h>
#include <string.h>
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

bool prf_os_is_main_program(const void *image)
{
    const struct mach_header_64 *const header = image;
    return header->filetype == MH_EXECUTE;
}

bool prf_os_runs_in_main_program(void)
{
    extern const uint8_t __dso_handle[];
    return prf_os_is_main_program(__dso_handle);
}

/* Stock writes no id into profiles here. */
struct prf_span prf_build_id(const void *image)
{
    (void)image;
    return (struct prf_span){0};
}

static void *anchor_in(const struct mach_header_64 *header, intptr_t slide)
{
    const uint8_t *command = (const uint8_t *)(header + 1);
    for (uint32_t i = 0; i < header->ncmds; i++) {
        const struct segment_command_64 *const segment = (const void *)command;
        const struct section_64 *const sections = (const void *)(segment + 1);
        for (uint32_t j = 0; segment->cmd == LC_SEGMENT_64 && j < segment->nsects; j++)
            if (strncmp(sections[j].sectname, PRF_ANCHOR_SECTION, sizeof sections->sectname) == 0)
                return *(void **)(uintptr_t)(sections[j].addr + (uint64_t)slide);
        command += segment->cmdsize;
    }
    return NULL;
}

void *prf_os_find_anchored(void)
{
    void *found = NULL;
    for (uint32_t i = 0; !found && i < _dyld_image_count(); i++)
        found = anchor_in((const void *)_dyld_get_image_header(i), _dyld_get_image_vmaddr_slide(i));
    return found;
}
