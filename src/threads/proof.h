/* What the link has proved about a program's code, and the scan that both sides make of it. */
#ifndef PRF_THREADS_PROOF_H
#define PRF_THREADS_PROOF_H

#include "support/support.h"

#define PRF_PROOF_MARK "libprofile: counters per thread"

enum { PRF_LOCK_PREFIX = 0xF0, PRF_GS_PREFIX = 0x65, PRF_LONGEST_INCREMENT = 9 };

/* A scan looks at bytes, and so could take the end of one instruction for the prefix of the next.
 * The link decodes the code to see that it does not, and then fills this in. */
struct prf_proof {
    char mark[sizeof PRF_PROOF_MARK];
    char obstacle[96]; /* why the counters must stay atomic, or empty */
    int64_t code_at;   /* from the start of the counters */
    uint64_t code_size;
    uint64_t increments, digest; /* of the places that the scan finds */
};

/* The code and the counters, in a file or in memory. */
struct prf_code {
    struct prf_span bytes;
    int64_t at; /* from the start of the counters */
    uint64_t counters_size;
};

/* Whether the bytes at `at` read as a locked inc, add of 1 or add of a register, to a counter. */
static inline bool prf_is_increment(const struct prf_code *code, size_t at)
{
    const uint8_t *const bytes = code->bytes.data + at;
    const uint32_t start = prf_load_u32(bytes);
    const bool adds_one = start == 0x058348F0 && bytes[8] == 1;
    if (start != 0x05FF48F0 && !adds_one && (start & 0xC7FFFBFF) != 0x050148F0)
        return false;
    const int64_t end = code->at + (int64_t)at + 8 + adds_one;
    const uint64_t target = (uint64_t)(end + (int32_t)prf_load_u32(bytes + 4));
    return target < code->counters_size && target % sizeof(uint64_t) == 0;
}

/* The first such place from `at` on, or the size of the code. */
static inline size_t prf_next_increment(const struct prf_code *code, size_t at)
{
    const uint64_t ones = UINT64_MAX / 0xFF;
    for (; at + PRF_LONGEST_INCREMENT <= code->bytes.size; at++) {
        /* Eight bytes at a time: the lowest bit that is left marks the first lock prefix. */
        const uint64_t word = prf_load_u64(code->bytes.data + at) ^ ones * PRF_LOCK_PREFIX;
        const uint64_t found = (word - ones) & ~word & ones << 7;
        at += found ? prf_lowest_bit(found) / 8 : 7;
        if (found && at + PRF_LONGEST_INCREMENT <= code->bytes.size && prf_is_increment(code, at))
            return at;
    }
    return code->bytes.size;
}

static inline uint64_t prf_digest_with(uint64_t digest, size_t at)
{
    return (digest + at + 1) * UINT64_C(0x9E3779B97F4A7C15);
}

#endif
