/* Atomic operations on ordinary memory, most of which the compiler laid out. */
#ifndef PRF_CORE_ATOMIC_H
#define PRF_CORE_ATOMIC_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_4
#define PRF_LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define PRF_STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define PRF_ADD(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_SEQ_CST)
/* Stores `value` if `*place` equals `*expected`; otherwise updates `*expected`. */
#define PRF_SWAP_IF(place, expected, value)                                                        \
    __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#else
/* Small single-core processors have no such instructions, and no library to stand in. */
#define PRF_LOAD(place) (*(place))
#define PRF_STORE(place, value) (*(place) = (value))
#define PRF_ADD(place, amount) (*(place) += (amount))
#define PRF_SWAP_IF(place, expected, value)                                                        \
    (*(place) == *(expected) ? (*(place) = (value), true) : (*(expected) = *(place), false))
#endif

typedef uint64_t prf_aligned_u64 __attribute__((aligned(8)));

static inline void prf_add_atomically(prf_aligned_u64 *place, uint64_t amount)
{
    /* Clang claims this for Cortex-M too, and then calls a library that is not there. */
#if defined(__GCC_HAVE_SYNC_COMPARE_AND_SWAP_8) && __STDC_HOSTED__
    __atomic_add_fetch(place, amount, __ATOMIC_RELAXED);
#else
    *place += amount;
#endif
}

#endif
