/* The loaded images and their sections. */
#include "os/features.h"
#include "support/abi.h"

#include <mach-o/dyld.h>
#include <mach-o/loader.h>
#include <string.h>

struct walk {
    const struct segment_command_64 *segment;
    uint32_t commands_left, next;
    uintptr_t slide;
};

static struct walk walk_in(const struct mach_header_64 *image)
{
    return (struct walk){(const void *)(image + 1), image->ncmds, 0, 0};
}

/* The segment that starts with the header, and so gives the slide, is the first with sections. */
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

static void *anchor_in(const void *image)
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
        found = anchor_in(image);
    return found;
}

size_t prf_os_occupied(const void *image, struct prf_span memory)
{
    struct walk walk = walk_in(image);
    size_t occupied = 0;
    for (struct prf_span section; next_section(&walk, image, &section);)
        occupied += prf_overlap(section, memory);
    return occupied;
}

/* Mach-O has no such section. */
size_t prf_os_read_comment(const void *image, size_t at, struct prf_span buffer)
{
    (void)image, (void)at, (void)buffer;
    return 0;
}

const char *prf_os_live_obstacle(void)
{
    return "the counters share a page with other data (link with -Wl,-sectalign,__DATA,S,0x4000 "
           "for each S of __llvm_prf_cnts, __llvm_prf_bits, __llvm_prf_data and __llvm_prf_names)";
}
