/* All that the core asks of its surroundings. Each system's implementation is in os/, and links
 * without libc. */
#ifndef PRF_SUPPORT_HOST_H
#define PRF_SUPPORT_HOST_H

#include "support/support.h"

/* From this size on, memory is whole pages that outlast the module which asked for them. */
enum { PRF_OWN_MAPPING = 4096 };

/* Zeroed memory that costs nothing until it is touched. Its data is NULL if there is none. */
struct prf_span prf_allocate(size_t size);

/* Gives memory back and empties the span. An empty span is fine. */
void prf_release(struct prf_span *memory);

/* To be called on memory that we filled, before the program gets it. A sanitizer has not seen that.
 */
void prf_unpoison(const void *data, size_t size);

/* For a library's destructor. False if another thread may be running. */
bool prf_is_only_thread(void);

/* The build id of the module whose first byte is `image`; empty if it has none. */
struct prf_span prf_build_id(const void *image);

/* The rest is not needed on bare metal. */

bool prf_is_main_program(const void *image);

enum { PRF_HUGE_PAGE = 2 * 1024 * 1024 };

/* A huge page costs about as much as a quarter of its small ones. */
static inline size_t prf_worth_allocating(size_t size)
{
    return prf_round_up(size, size < PRF_HUGE_PAGE / 4 ? 1 : PRF_HUGE_PAGE);
}

/* For fresh memory whose first `size` bytes are about to be written. If it is a whole number of
 * huge pages, it may get those. */
void prf_prefault(struct prf_span memory, size_t size);

/* Reports every part of a section of the module at `image` that may differ from the module's file,
 * as offsets. False if that cannot be known. `written` is static data that has been written to. */
typedef void prf_range_visitor(void *context, size_t at, size_t size);
bool prf_find_written_pages(struct prf_span section, const void *image, const void *written,
                            struct prf_span scratch, prf_range_visitor *visit, void *context);

#endif
