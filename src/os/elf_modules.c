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

bool prf_os_runs_in_main_program(void)
{
    extern const uint8_t __ehdr_start[] __attribute__((weak, visibility("hidden")));
    return prf_os_is_main_program(__ehdr_start);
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

static int read_section_header(const struct prf_file *file, const ElfW(Ehdr) * header, size_t index,
                               ElfW(Shdr) * section)
{
    return prf_os_read(file, header->e_shoff + index * sizeof *section, section, sizeof *section);
}

static bool find_comment(const struct prf_file *file, const ElfW(Ehdr) * loaded,
                         ElfW(Shdr) * section)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) names;
    /* The path may by now lead to some other file. */
    if (prf_os_read(file, 0, &header, sizeof header) ||
        memcmp(&header, loaded, sizeof header) != 0 || header.e_shstrndx >= header.e_shnum ||
        read_section_header(file, &header, header.e_shstrndx, &names))
        return false;
    /* Linkers put it among the last. */
    for (size_t index = header.e_shnum - 1U; index; index--) {
        char name[sizeof ".comment"];
        if (read_section_header(file, &header, index, section))
            return false;
        if (section->sh_type == SHT_PROGBITS && !(section->sh_flags & SHF_ALLOC) &&
            !prf_os_read(file, names.sh_offset + section->sh_name, name, sizeof name) &&
            memcmp(name, ".comment", sizeof name) == 0)
            return true;
    }
    return false;
}

static struct prf_span comment_in(const char *path, const void *image, size_t at,
                                  struct prf_span buffer)
{
    struct prf_file file;
    ElfW(Shdr) section;
    if (!path || prf_os_open(path, PRF_OPEN_TO_READ, &file))
        return (struct prf_span){0};
    const bool found = find_comment(&file, image, &section) && at < section.sh_size;
    buffer.size = found ? prf_min(buffer.size, section.sh_size - at) : 0;
    if (found && prf_os_read(&file, section.sh_offset + at, buffer.data, buffer.size))
        buffer.size = 0;
    prf_os_close(&file);
    return buffer;
}

struct prf_span prf_os_read_comment(const void *image, size_t at, struct prf_span buffer)
{
    if (!image)
        return (struct prf_span){0};
    if (prf_os_is_main_program(image)) {
        const struct prf_span comment =
            comment_in((const char *)getauxval(AT_EXECFN), image, at, buffer);
        return comment.size ? comment : comment_in("/proc/self/exe", image, at, buffer);
    }
    struct search search = {segments_of(image), NULL};
    dl_iterate_phdr(find_path, &search);
    return comment_in(search.path, image, at, buffer);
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
