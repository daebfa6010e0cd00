/* Runs the program's destructors before the last save. In Mach-O they are exit handlers, whose
 * priorities hold only within one object. We are linked last, so ours would otherwise run first. */
#include "api/api.h"

#include <mach-o/loader.h>

extern const uint8_t end_of_code[] __asm__("segment$end$__TEXT");

struct range {
    const void *begin;
    size_t size;
};

/* These are what exit and dlclose call. Each handler runs once, however the calls nest. */
void __cxa_finalize(const void *module_handle);
void __cxa_finalize_ranges(const struct range *ranges, unsigned count);

void prf_run_other_destructors(void)
{
    const struct mach_header_64 *const image = (const void *)PRF_IMAGE;
    const struct range code = {image, (uintptr_t)end_of_code - (uintptr_t)image};
    /* A library may only be closing, so the handlers of other modules have to stay. */
    if (image->filetype == MH_EXECUTE)
        __cxa_finalize(NULL);
    else
        __cxa_finalize_ranges(&code, 1);
}
