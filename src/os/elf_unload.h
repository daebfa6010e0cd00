#ifndef PRF_OS_ELF_UNLOAD_H
#define PRF_OS_ELF_UNLOAD_H

#include "core/descriptor.h"

/* For a module's last destructor: gives its memory back if it is a library. Needs no libc. */
void prf_elf_unload(struct prf_binary *binary) PRF_ENTRY(prf_elf_unload);

#endif
