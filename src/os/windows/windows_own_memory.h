/* The build puts this before each file. A compiler calls the mem functions of its own accord, and
 * these local labels lead to those of support/own_memory.c. The program's may be mocks,
 * instrumented or absent. */
#ifndef PRF_WINDOWS_OWN_MEMORY_H
#define PRF_WINDOWS_OWN_MEMORY_H

__asm__(".text\n"
        "memcpy: jmp prf_memcpy\n"
        "memset: jmp prf_memset\n"
        "memcmp: jmp prf_memcmp");

#endif
