/* The build puts this before each file of the runtime for WebAssembly with no libc. It sends our
 * comparisons to support/own_memory.c. */
#ifndef PRF_OS_BARE_WASM_MEMCMP_H
#define PRF_OS_BARE_WASM_MEMCMP_H

#include <stddef.h>

int prf_memcmp(const void *a, const void *b, size_t size);
#define __builtin_memcmp prf_memcmp

#endif
