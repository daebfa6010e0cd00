/* What the unit tests and the fuzz targets share: checks, random numbers and a fake host. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include "support/support.h"

/* For code that also runs without cmocka. */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
_Noreturn void give_up(const char *file, int line, const char *condition);

/* The same sequence on every system, so that a seed names one case. */
uint64_t random_word(uint64_t *seed);
size_t random_below(uint64_t *seed, size_t bound);
void random_fill(uint64_t *seed, uint8_t *data, size_t size);

/* Heap memory of exactly this size, so that ASan sees any access outside it. */
struct prf_span new_zeros(size_t size);
struct prf_span new_copy(const void *data, size_t size);

/* The linker sends the runtime's prf_allocate, prf_release and prf_build_id here. Memory comes
 * from the heap, and a module's `image` points to the span of its build id. */
extern bool host_is_out_of_memory;
size_t host_allocations(void);
/* The value store never gives memory back. */
void host_release_all(void);

#endif
