#include "os/anchor.h"
#include "os/elf_notes.h"
#include "os/os.h"

#include <string.h>
#include <sys/auxv.h>

static uintptr_t segments_of(const ElfW(Ehdr) * header)
{
    return (uintptr_t)header + header->e_phoff;
}

bool prf_os_is_main_program(const void *image)
{
    return image && segments_of(image) == getauxval(AT_PHDR);
}

struct search {
    uintptr_t segments;
    const char *path;
};

static int find_path(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *const search = context;
    if ((uintptr_t)module->dlpi_phdr == search->segments)
        search->path = module->dlpi_name;
    return search->path != NULL;
}

static struct prf_span comment_in(const struct prf_file *file, const ElfW(Ehdr) * loaded,
                                  struct prf_span buffer)
{
    const struct prf_span none = {0};
    ElfW(Ehdr) header;
    /* The path may by now lead to some other file. */
    if (prf_os_read(file, 0, &header, sizeof header) || memcmp(&header, loaded, sizeof header) != 0)
        return none;
    const ElfW(Shdr) *const sections = (const ElfW(Shdr) *)(void *)buffer.data;
    const size_t table_size = header.e_shnum * sizeof *sections;
    if (header.e_shstrndx >= header.e_shnum || table_size > buffer.size ||
        prf_os_read(file, header.e_shoff, buffer.data, table_size))
        return none;
    for (const ElfW(Shdr) *section = sections; section < sections + header.e_shnum; section++) {
        char name[sizeof ".comment"];
        if (section->sh_type != SHT_PROGBITS || section->sh_flags & SHF_ALLOC ||
            prf_os_read(file, sections[header.e_shstrndx].sh_offset + section->sh_name, name,
                        sizeof name) ||
            memcmp(name, ".comment", sizeof name) != 0)
            continue;
        buffer.size = prf_min(buffer.size, section->sh_size);
        return prf_os_read(file, section->sh_offset, buffer.data, buffer.size) ? none : buffer;
    }
    return none;
}

static struct prf_span comment_at(const char *path, const void *image, struct prf_span buffer)
{
    struct prf_file file;
    if (!path || prf_os_open(path, PRF_OPEN_TO_READ, &file))
        return (struct prf_span){0};
    const struct prf_span comment = comment_in(&file, image, buffer);
    prf_os_close(&file);
    return comment;
}

struct prf_span prf_os_read_comment(const void *image, struct prf_span buffer)
{
    if (!image)
        return (struct prf_span){0};
    if (prf_os_is_main_program(image)) {
        const struct prf_span comment =
            comment_at((const char *)getauxval(AT_EXECFN), image, buffer);
        return comment.size ? comment : comment_at("/proc/self/exe", image, buffer);
    }
    struct search search = {segments_of(image), NULL};
    dl_iterate_phdr(find_path, &search);
    return comment_at(search.path, image, buffer);
}

static int read_anchor(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    void **const found = context;
    const struct prf_span note = prf_elf_find_note(
        module->dlpi_phdr, module->dlpi_phnum, module->dlpi_addr, PRF_ANCHOR_NOTE_OWNER,
        sizeof PRF_ANCHOR_NOTE_OWNER, PRF_ANCHOR_NOTE_TYPE);
    if (note.size == sizeof(int32_t))
        *found = *(void **)((uintptr_t)note.data + (uintptr_t)(int32_t)prf_load_u32(note.data));
    return *found != NULL;
}

void *prf_os_find_anchored(void)
{
    void *found = NULL;
    dl_iterate_phdr(read_anchor, (void *)&found);
    return found;
}
