/* Profiles of another pointer width or byte order. Each is rewritten as this machine would have
 * written it, damage and all, so that no other code need know of them. */
#ifndef PRF_TOOL_MERGE_FOREIGN_H
#define PRF_TOOL_MERGE_FOREIGN_H

#include "tool/common/support.h"

#include <libprofile/libprofile.h>

/* Whether the first word of a profile, loaded as it lies, is that of any machine. */
bool is_raw_magic(uint64_t word);

/* Such as "32-bit, little-endian". */
const char *machine_text(uint64_t magic);

/* The number in the version word of a profile that has at least 16 bytes. */
uint32_t raw_version_of(struct prf_span bytes);

/* Rewrites the profile that `bytes` starts with, which has a raw magic, into the empty `native`.
 * `*size` is what it took up. Only what the rewriting depends on is checked. */
enum libprofile_status make_native(struct prf_span bytes, struct buffer *native, size_t *size);

#endif
