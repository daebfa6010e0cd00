/* What the target's object format changes in a profile, beside the size of an address. */
#ifndef PRF_FORMAT_TARGET_H
#define PRF_FORMAT_TARGET_H

#include <stdint.h>

/* In COFF the counters follow a marker of one byte, and readers take all that comes after it for
 * the counters' part. So words start this far into it, and the header counts one more. */
enum { PRF_COFF_SKEW = 7 };

#ifdef _WIN32
enum {
    PRF_OWN_SKEW = PRF_COFF_SKEW,
    PRF_LINKER_PADS = 1,    /* there may be zeros between the objects' parts of a section */
    PRF_SIGNS_NODE_POOL = 0 /* whether stock's spare value nodes count in its %m */
};
/* A record's offsets have 32 bits, and are not extended by their sign. */
#define PRF_OFFSET_MASK UINT32_MAX
#else
enum { PRF_OWN_SKEW = 0, PRF_LINKER_PADS = 0, PRF_SIGNS_NODE_POOL = 1 };
#define PRF_OFFSET_MASK UINTPTR_MAX
#endif

#endif
