/* Notes of loaded ELF modules. */
#ifndef PRF_OS_ELF_NOTES_H
#define PRF_OS_ELF_NOTES_H

#include "format/bytes.h"

#include <link.h>

/* The contents of the first note with this owner and type; empty if there is none. */
struct prf_span prf_elf_find_note(const ElfW(Phdr) * segments, size_t count, uintptr_t load_bias,
                                  const char *owner, size_t owner_size, uint32_t type);

/* What the loader added to the addresses in the module that starts with `header`. */
uintptr_t prf_elf_load_bias(const ElfW(Ehdr) * header);

#endif
