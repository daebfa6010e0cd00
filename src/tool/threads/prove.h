/* Decides whether a linked program's increments can be changed to count per thread. */
#ifndef PRF_TOOL_THREADS_PROVE_H
#define PRF_TOOL_THREADS_PROVE_H

#include "threads/proof.h"
#include "tool/common/elf_file.h"

/* Where the file has its struct prf_proof; NULL unless it was linked under --per-thread. */
const uint8_t *find_proof(const struct elf *elf);

struct prf_proof make_proof(const struct elf *elf);

#endif
