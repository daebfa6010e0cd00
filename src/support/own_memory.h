/* Sends the compiler's implicit calls of memcpy, memset and memcmp to ours. The build includes it
 * in each file of an ELF runtime. The program's versions may be mocks, or instrumented, or a
 * sanitizer's, which would report memory that we filled as undefined. */
#ifndef PRF_SUPPORT_OWN_MEMORY_H
#define PRF_SUPPORT_OWN_MEMORY_H

__asm__(".set memcpy, prf_memcpy\n"
        ".set memset, prf_memset\n"
        ".set memcmp, prf_memcmp\n"
        ".set bcmp, prf_memcmp");

#endif
