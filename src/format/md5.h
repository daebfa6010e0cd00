/* MD5 (RFC 1321), by which a record refers to its function's name. */
#ifndef PRF_FORMAT_MD5_H
#define PRF_FORMAT_MD5_H

#include "format/bytes.h"

/* The first eight bytes of the digest, read as a little-endian number. */
uint64_t prf_name_hash(struct prf_span name);

#endif
