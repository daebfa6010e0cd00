/* Unpacking the zlib streams (RFC 1950 and 1951) in which compilers store function names. */
#ifndef PRF_FORMAT_INFLATE_H
#define PRF_FORMAT_INFLATE_H

#include "format/bytes.h"

/* True if `packed` is a sound stream of exactly `plain.size` bytes, which `plain` then holds. */
bool prf_inflate(struct prf_span packed, struct prf_span plain);

#endif
