/* What an ELF module that writes files tells the runtime, and the padding for live mode. */
#include "api/api.h"
#include "output/client.h"

/* Not hidden, so that the program's definition serves its libraries too. */
extern __typeof__(libprofile_default_options) libprofile_default_options __attribute__((weak));

/* Weak references only: a default of ours could win over the compiler's bias, and hide it. */
extern int64_t __llvm_profile_counter_bias __attribute__((weak, visibility("hidden")));
extern int64_t __llvm_profile_bitmap_bias __attribute__((weak, visibility("hidden")));

#if defined(__x86_64__) || defined(__i386__) || defined(__s390__) || defined(__riscv)
#define LARGEST_PAGE "4096"
#else
#define LARGEST_PAGE "65536"
#endif

#define PIECE(label, section, before, after)                                                       \
    __asm__(".pushsection " section "\n" before "\n"                                               \
            ".globl " #label "\n"                                                                  \
            ".hidden " #label "\n" #label ":\n" after "\n"                                         \
            ".popsection");                                                                        \
    extern uint8_t label[]
/* No "R": gold before binutils 2.36 puts pieces with that flag in a second section. The table of
 * page markers refers to them all, so --gc-sections keeps them. */
#define FLAGS ", \"aw\", %progbits"
/* A group keeps a piece apart from others of its name. "unique" would need binutils 2.35. */
#define APART(group) ", \"awG\", %progbits, " #group
#define ALIGN ".balign " LARGEST_PAGE

/* Live mode maps a file over a section, which must therefore have its pages to itself.
 *
 * An empty, page-aligned piece makes the section start on a page. When we are linked after the
 * program's objects it makes the section end on one too, and the piece before it marks the true
 * end. When we are linked before them, as lld and mold do under LTO, we are the first to name
 * these sections, so the two "_end" sections come straight after and fill the last page. */
#define MARKERS(name, section)                                                                     \
    PIECE(name##_gap, section APART(name##_gap), "", "");                                          \
    PIECE(name##_gap_end, section APART(name##_gap_end), ALIGN, "");                               \
    PIECE(name##_next, section "_end" FLAGS, "", ".byte 0");                                       \
    PIECE(name##_next_end, section "_end_page" FLAGS, ALIGN, ".byte 0")

MARKERS(prf_counters, "__llvm_prf_cnts");
MARKERS(prf_bitmap, "__llvm_prf_bits");

const struct prf_page_markers prf_this_page_markers[2] = {
    {{prf_counters_gap, prf_counters_gap_end}, {prf_counters_next, prf_counters_next_end}},
    {{prf_bitmap_gap, prf_bitmap_gap_end}, {prf_bitmap_next, prf_bitmap_next_end}},
};

const struct prf_module_info prf_this_module_info = {
    .binary = &prf_this_binary,
    .anchor = &prf_this_anchor,
    .read_variable = PRF_GETENV,
    .file_name = __llvm_profile_filename,
    .default_options = libprofile_default_options,
    .bias = {&__llvm_profile_counter_bias, &__llvm_profile_bitmap_bias},
};
