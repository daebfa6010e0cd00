/* Reads a loaded ELF module's notes and build id. A program without libc can link this. */
#include "os/linux/linux.h"
#include "support/host.h"

/* A program without getauxval has no libc, and so has loaded no library. */
extern __typeof__(PRF_AUXILIARY) PRF_AUXILIARY __attribute__((weak));

struct prf_span prf_elf_find_note(const ElfW(Phdr) * segments, size_t count, uintptr_t load_bias,
                                  const char *owner, size_t owner_size, uint32_t type)
{
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_NOTE)
            continue;
        uint8_t *const notes = (uint8_t *)(load_bias + segment->p_vaddr);
        /* Not p_align: mold has one segment for notes of both alignments, and ours are of 4. */
        const size_t unit = 4;
        for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            const ElfW(Nhdr) *const note = (const ElfW(Nhdr) *)(void *)(notes + at);
            const size_t contents = prf_round_up(at + sizeof *note + note->n_namesz, unit);
            if (contents + note->n_descsz > segment->p_memsz)
                break;
            if (note->n_type == type && note->n_namesz == owner_size &&
                __builtin_memcmp(note + 1, owner, owner_size) == 0)
                return (struct prf_span){notes + contents, note->n_descsz};
            at = prf_round_up(contents + note->n_descsz, unit);
        }
    }
    return (struct prf_span){0};
}

uintptr_t prf_elf_load_bias(const ElfW(Ehdr) * header)
{
    const ElfW(Phdr) *segment = prf_elf_segments(header);
    while (segment < prf_elf_segments(header) + header->e_phnum - 1 && segment->p_type != PT_LOAD)
        segment++;
    return (uintptr_t)header + segment->p_offset - segment->p_vaddr;
}

struct prf_span prf_build_id(const void *image)
{
    const ElfW(Ehdr) *const header = image;
    if (!header)
        return (struct prf_span){0};
    return prf_elf_find_note(prf_elf_segments(header), header->e_phnum, prf_elf_load_bias(header),
                             "GNU", sizeof "GNU", NT_GNU_BUILD_ID);
}

bool prf_is_main_program(const void *image)
{
    return image &&
           (!&PRF_AUXILIARY || (uintptr_t)prf_elf_segments(image) == PRF_AUXILIARY(AT_PHDR));
}
