/* COFF has no symbols for a section's bounds. But a linker joins the sections whose names agree up
 * to a dollar sign, sorted by the rest, and the compiler's end in $M. Without a size, a marker is
 * not put in its place. */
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

/* The tools count on one byte before the names and the counters. */
BOUNDS("__llvm_prf_names", ".lprfn", "dr", 1);
BOUNDS("__llvm_prf_cnts", ".lprfc", "dw", 1);
BOUNDS("__llvm_prf_bits", ".lprfb", "dw", 1);
BOUNDS("__llvm_prf_data", ".lprfd", "dw", 8);
BOUNDS("__llvm_prf_vnds", ".lprfnd", "dw", 8);
BOUNDS("__llvm_orderfile", ".lorderfile", "dw", 8);
ABSENT("__llvm_prf_vtab");
ABSENT("__llvm_prf_vns");
ABSENT("__llvm_covinit");
