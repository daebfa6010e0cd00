/* What the files of the Linux port share. */
#ifndef PRF_LINUX_H
#define PRF_LINUX_H

#include "support/support.h"

#include <link.h>
#include <sys/auxv.h>

#ifdef __GLIBC__
/* getauxval by a name that programs do not mock. Only glibc exports it. */
unsigned long __getauxval(unsigned long type);
#define PRF_AUXILIARY __getauxval
#else
#define PRF_AUXILIARY getauxval
#endif

static inline const ElfW(Phdr) * prf_elf_segments(const ElfW(Ehdr) * header)
{
    return (const ElfW(Phdr) *)((uintptr_t)header + header->e_phoff);
}

/* The contents of the first note with this owner and type; empty if there is none. */
struct prf_span prf_elf_find_note(const ElfW(Phdr) * segments, size_t count, uintptr_t load_bias,
                                  const char *owner, size_t owner_size, uint32_t type);

/* What the loader added to the addresses in the module that starts with `header`. */
uintptr_t prf_elf_load_bias(const ElfW(Ehdr) * header);

#endif
