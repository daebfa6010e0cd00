#include "os/elf_unload.h"

#include "core/unload.h"
#include "os/elf_notes.h"
#include "os/linux_auxiliary.h"

/* A program that lacks it loads no library. */
extern __typeof__(PRF_AUXILIARY) PRF_AUXILIARY __attribute__((weak));

void prf_elf_unload(struct prf_binary *binary)
{
    const ElfW(Ehdr) *const header = binary->image;
    if (header && &PRF_AUXILIARY && (uintptr_t)header + header->e_phoff != PRF_AUXILIARY(AT_PHDR))
        prf_unload(binary);
}
