/* The build puts this before each file of a hosted ELF runtime. A compiler calls the mem functions
 * of its own accord, and this sends those calls to ours. The program's may be mocks, or counted, or
 * a sanitizer's, which would take memory that it has not seen us fill for the program's fault. */
#ifndef PRF_SUPPORT_OWN_MEMORY_H
#define PRF_SUPPORT_OWN_MEMORY_H

__asm__(".set memcpy, prf_memcpy\n"
        ".set memset, prf_memset\n"
        ".set memcmp, prf_memcmp\n"
        ".set bcmp, prf_memcmp");

#endif
