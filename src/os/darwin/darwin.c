/* The macOS port: the process, and the Mach-O images that it has loaded. */
#include "os/posix/posix.h"
#include "support/abi.h"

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

/* Only the main program starts before anything can have replaced environ. */
bool prf_is_first_environment(char *const *list)
{
    (void)list;
    return prf_os_runs_in_main_program();
}

struct walk {
    const struct segment_command_64 *segment;
    uint32_t commands_left, next;
    uintptr_t slide;
};

static struct walk walk_in(const struct mach_header_64 *image)
{
    return (struct walk){(const void *)(image + 1), image->ncmds, 0, 0};
}

/* Gives each section in turn, with its memory. __TEXT comes first, and gives the slide. */
static const struct section_64 *next_section(struct walk *walk, const void *image,
                                             struct prf_span *memory)
{
    for (; walk->commands_left; walk->commands_left--, walk->next = 0) {
        const struct segment_command_64 *const segment = walk->segment;
        if (segment->cmd == LC_SEGMENT_64 && walk->next < segment->nsects) {
            const struct section_64 *const section =
                (const struct section_64 *)(segment + 1) + walk->next++;
            if (strcmp(segment->segname, SEG_TEXT) == 0)
                walk->slide = (uintptr_t)image - segment->vmaddr;
            *memory = (struct prf_span){(uint8_t *)(section->addr + walk->slide), section->size};
            return section;
        }
        walk->segment = (const void *)((const uint8_t *)segment + segment->cmdsize);
    }
    return NULL;
}

static void *shared_state_in(const void *image)
{
    struct walk walk = walk_in(image);
    struct prf_span memory;
    for (const struct section_64 *section; (section = next_section(&walk, image, &memory));)
        if (strncmp(section->sectname, PRF_ANCHOR_SECTION, sizeof section->sectname) == 0)
            return *(void **)(void *)memory.data;
    return NULL;
}

void *prf_os_find_anchored(void)
{
    void *found = NULL;
    const void *image;
    for (uint32_t i = 0; !found && (image = _dyld_get_image_header(i)); i++)
        found = shared_state_in(image);
    return found;
}

size_t prf_os_bytes_in_sections(const void *image, struct prf_span memory)
{
    struct walk walk = walk_in(image);
    size_t occupied = 0;
    for (struct prf_span section; next_section(&walk, image, &section);)
        occupied += prf_overlap(section, memory);
    return occupied;
}

const char *prf_os_live_obstacle(void)
{
    return "the counters share a page with other data (link with -Wl,-sectalign,__DATA,S,0x4000 "
           "for each S of __llvm_prf_cnts, __llvm_prf_bits, __llvm_prf_data and __llvm_prf_names)";
}
