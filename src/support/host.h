/* All that format/, counts/ and profile/ need from the system. Each port in os/ implements it. */
#ifndef PRF_SUPPORT_HOST_H
#define PRF_SUPPORT_HOST_H

#include "support/support.h"

/* From this size on, prf_allocate maps whole pages, which stay when their module is unloaded. */
enum { PRF_OWN_MAPPING = 4096 };

/* Zeroed memory that costs nothing until it is touched. Its data is NULL if there is none. */
struct prf_span prf_allocate(size_t size);

/* Frees the memory, if there is any, and empties the span. */
void prf_release(struct prf_span *memory);

/* Call this before handing the program memory that we filled, or MSan reports it as undefined. */
void prf_unpoison(const void *data, size_t size);

/* False if another thread may be running. */
bool prf_is_only_thread(void);

/* The build id of the module whose first byte is `image`; empty if it has none. */
struct prf_span prf_build_id(const void *image);

/* The rest is not needed on bare metal. */

bool prf_is_main_program(const void *image);

enum { PRF_HUGE_PAGE = 2 * 1024 * 1024 };

/* Rounds a large size up to huge pages: one costs as much as a quarter of its small pages. */
static inline size_t prf_worth_allocating(size_t size)
{
    return prf_round_up(size, size < PRF_HUGE_PAGE / 4 ? 1 : PRF_HUGE_PAGE);
}

/* Faults in the first `size` bytes of fresh memory at once, as huge pages if it is whole ones. */
void prf_prefault(struct prf_span memory, size_t size);

/* Visits each range of `section` that may have been written to since the module at `image` was
 * loaded. False if the system cannot tell. `written` is static data that is known to have been. */
typedef void prf_range_visitor(void *context, size_t at, size_t size);
bool prf_find_written_pages(struct prf_span section, const void *image, const void *written,
                            struct prf_span scratch, prf_range_visitor *visit, void *context);

#endif
