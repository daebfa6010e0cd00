/* All that the core asks of its surroundings. Each system's implementation is in os/, and links
 * without libc. */
#ifndef PRF_CORE_HOST_H
#define PRF_CORE_HOST_H

#include "format/bytes.h"

/* From this size on, memory is whole pages that outlast the module which asked for them. */
enum { PRF_OWN_MAPPING = 4096 };

/* Zeroed memory that costs nothing until it is touched. Its data is NULL if there is none. */
struct prf_span prf_allocate(size_t size);

/* Gives memory back and empties the span. An empty span is fine. */
void prf_release(struct prf_span *memory);

/* To be called on memory that we filled, before the program gets it. A sanitizer has not seen that.
 */
void prf_hand_over(const void *data, size_t size);

/* For a library's destructor. False if another thread may be running. */
bool prf_is_only_thread(void);

/* The build id of the module whose first byte is `image`; empty if it has none. */
struct prf_span prf_build_id(const void *image);

#endif
