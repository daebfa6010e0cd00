/* Labels for the bounds of the profile sections, which COFF lacks. A linker joins sections whose
 * names agree up to a dollar sign, sorted by the rest, so $A and $Z enclose the compiler's $M. Each
 * has at least a byte, or the linker would misplace it. */
#include "api/api.h"

/* A MinGW library that names no exports gets all that is not excluded. */
#ifdef __MINGW32__
#define HIDE(label) ".section .drectve, \"yn\"\n.ascii \" -exclude-symbols:" label "\"\n"
#else
#define HIDE(label)
#endif
#define LABEL(label) ".globl " label "\n" label ":\n"
#define HIDE_BOUNDS(name) HIDE("prf_start" name) HIDE("prf_stop" name) ".text"

#define BOUNDS(name, section, flags, marker)                                                       \
    __asm__(".section " section "$A, \"" flags "\"\n.balign " #marker "\n.zero " #marker           \
            "\n" LABEL("prf_start" name) ".section " section "$Z, \"" flags "\"\n" LABEL(          \
                "prf_stop" name) ".zero 1\n" HIDE_BOUNDS(name))
#define ABSENT(name)                                                                               \
    __asm__(".section .rdata, \"dr\"\n" LABEL("prf_start" name)                                    \
                LABEL("prf_stop" name) ".zero 1\n" HIDE_BOUNDS(name))

/* llvm-profdata and llvm-cov expect one byte before the names and the counters. */
BOUNDS("__llvm_prf_names", ".lprfn", "dr", 1);
BOUNDS("__llvm_prf_cnts", ".lprfc", "dw", 1);
BOUNDS("__llvm_prf_bits", ".lprfb", "dw", 1);
BOUNDS("__llvm_prf_data", ".lprfd", "dw", 8);
BOUNDS("__llvm_prf_vnds", ".lprfnd", "dw", 8);
BOUNDS("__llvm_orderfile", ".lorderfile", "dw", 8);
ABSENT("__llvm_prf_vtab");
ABSENT("__llvm_prf_vns");
ABSENT("__llvm_covinit");
