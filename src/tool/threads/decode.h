/* Tells where an x86-64 instruction ends, and which address it names. */
#ifndef PRF_TOOL_THREADS_DECODE_H
#define PRF_TOOL_THREADS_DECODE_H

#include "support/support.h"

struct instruction {
    size_t size; /* zero if it is not known, or is cut short */
    bool locked, uses_gs, is_lea;
    bool is_relative; /* its operand is at `displacement` from its end */
    int32_t displacement;
};

struct instruction decode_instruction(struct prf_span code);

#endif
