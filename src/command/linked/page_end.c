/* The last object of a link. Its empty, page-aligned pieces make the counters and the bitmap end on
 * a page, as live mode needs, when the runtime itself is linked between instrumented objects. */

#if defined(__x86_64__) || defined(__i386__) || defined(__s390__) || defined(__riscv)
#define LARGEST_PAGE "4096"
#else
#define LARGEST_PAGE "65536"
#endif

#define END_ON_A_PAGE(section)                                                                     \
    __asm__(".pushsection " section ", \"awR\", %progbits\n"                                       \
            ".balign " LARGEST_PAGE "\n"                                                           \
            ".popsection")

END_ON_A_PAGE("__llvm_prf_cnts");
END_ON_A_PAGE("__llvm_prf_bits");
