/* The last object of a link. Its empty, page-aligned pieces make the counters and the bitmap end on
 * a page, as live mode needs, when the runtime itself is linked between instrumented objects. */

#if defined(__x86_64__) || defined(__i386__) || defined(__s390__) || defined(__riscv)
#define LARGEST_PAGE "4096"
#else
#define LARGEST_PAGE "65536"
#endif

#define END_ON_A_PAGE(label, section)                                                              \
    __asm__(".pushsection " section ", \"aw\", %progbits\n"                                        \
            ".balign " LARGEST_PAGE "\n" #label ":\n"                                              \
            ".popsection");                                                                        \
    extern char(label)[] __attribute__((visibility("hidden")))

END_ON_A_PAGE(counters_end, "__llvm_prf_cnts");
END_ON_A_PAGE(bitmap_end, "__llvm_prf_bits");

/* Keeps the pieces from --gc-sections. The "R" flag would need binutils 2.36. */
__attribute__((constructor)) static void keep_pieces(void)
{
    /* By way of data: --per-thread refuses code that takes the address of the counters. */
    static char *const pieces[] = {counters_end, bitmap_end};
    __asm__ volatile("" : : "r"(pieces) : "memory");
}
