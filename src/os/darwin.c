#include "os/anchor.h"
#include "os/posix.h"

#include <fcntl.h>
#include <mach-o/dyld.h>
#include <mach-o/loader.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int prf_os_reserve(const struct prf_file *file, uint64_t at, uint64_t size)
{
    (void)file;
    (void)at;
    (void)size;
    return ENOTSUP;
}

/* Here a mapping does not keep locks, so a descriptor has to. It is never closed, since the
 * program may have closed it and used the number again. */
int prf_os_pin(const struct prf_file *file, struct prf_span *pin)
{
    enum { OUT_OF_THE_WAY = 200 };
    *pin = (struct prf_span){0};
    if (fcntl(file->descriptor, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY) != -1)
        return 0;
    /* The limit on descriptors may be lower than that. */
    return fcntl(file->descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) == -1 ? errno : 0;
}

int prf_os_prepare_stores(struct prf_span memory)
{
    (void)memory;
    return 0;
}

bool prf_os_find_written(struct prf_span section, const void *image, const void *written,
                         struct prf_span scratch, prf_range_visitor *visit, void *context)
{
    (void)section;
    (void)image;
    (void)written;
    (void)scratch;
    (void)visit;
    (void)context;
    return false;
}

const char *prf_os_trusted_variable(const char *name)
{
    return issetugid() ? NULL : getenv(name);
}

void prf_os_set_note(const struct prf_file *file, const char *name, const void *note, size_t size)
{
    (void)file;
    (void)name;
    (void)note;
    (void)size;
}

bool prf_os_get_note(const struct prf_file *file, const char *name, void *note, size_t size)
{
    (void)file;
    (void)name;
    (void)note;
    (void)size;
    return false;
}

void prf_os_sign(const struct prf_file *file)
{
    (void)file;
}

void prf_os_unsign(const struct prf_file *file)
{
    (void)file;
}

bool prf_os_is_signed_by_us(const struct prf_file *file)
{
    (void)file;
    return false;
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

/* Mach-O has no such section. */
struct prf_span prf_os_read_comment(const void *image, size_t at, struct prf_span buffer)
{
    (void)image;
    (void)at;
    (void)buffer;
    return (struct prf_span){0};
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
