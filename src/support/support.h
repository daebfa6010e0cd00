/* Spans, atomics, lists and strings. Nothing here knows of profiles or of the system. */
#ifndef PRF_SUPPORT_H
#define PRF_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRF_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* For a function with large locals. Inlined, they would stay on the stack during its caller's other
 * calls, and a save could overflow a small stack on which stock's fits. */
#define PRF_OWN_FRAME __attribute__((noinline))

/* For what a hot loop calls. At -Os, gcc would otherwise copy each record with `rep movs`,
 * which is slow. */
#define PRF_INLINE static inline __attribute__((always_inline))

/* Puts a small variable that every process uses in .data. In .bss it could have a page to itself,
 * and a page fault costs as much as a dozen system calls. */
#if __STDC_HOSTED__ && defined(__ELF__)
#define PRF_IN_DATA __attribute__((section(".data")))
#else
#define PRF_IN_DATA
#endif

struct prf_span {
    uint8_t *data;
    size_t size;
};

static inline size_t prf_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t prf_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* `unit` is a power of two. */
static inline size_t prf_round_up(size_t size, size_t unit)
{
    return (size + unit - 1) & ~(unit - 1);
}

/* On small processors the builtins for these two call libgcc, which firmware may lack. */
static inline size_t prf_count_bits(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    bits = (bits + (bits >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F);
    return (size_t)(bits * UINT64_C(0x0101010101010101) >> 56);
}

static inline size_t prf_lowest_bit(uint64_t bits)
{
    return sizeof(void *) == sizeof bits ? (size_t)__builtin_ctzll(bits)
                                         : prf_count_bits((bits & -bits) - 1);
}

static inline struct prf_span prf_span_from(struct prf_span span, size_t offset)
{
    return (struct prf_span){span.data + offset, span.size - offset};
}

/* How many bytes two spans have in common. */
static inline size_t prf_overlap(struct prf_span a, struct prf_span b)
{
    const uintptr_t begin = prf_max((uintptr_t)a.data, (uintptr_t)b.data);
    return prf_max(prf_min((uintptr_t)a.data + a.size, (uintptr_t)b.data + b.size), begin) - begin;
}

/* An absent section is a null pointer, which the mem functions must not be given. */
static inline void prf_copy(void *to, const void *from, size_t size)
{
    if (size)
        __builtin_memcpy(to, from, size);
}

static inline void prf_fill(void *to, uint8_t byte, size_t size)
{
    if (size)
        __builtin_memset(to, byte, size);
}

static inline void prf_copy_or_zero(void *to, const void *from, size_t size)
{
    if (from)
        prf_copy(to, from, size);
    else
        prf_fill(to, 0, size);
}

static inline bool prf_span_equal(struct prf_span a, struct prf_span b)
{
    return a.size == b.size && (!a.size || __builtin_memcmp(a.data, b.data, a.size) == 0);
}

/* Loads and stores that need no alignment. */
#define PRF_DEFINE_ACCESS(name, type)                                                              \
    static inline type prf_load_##name(const void *from)                                           \
    {                                                                                              \
        type value;                                                                                \
        __builtin_memcpy(&value, from, sizeof value);                                              \
        return value;                                                                              \
    }                                                                                              \
    static inline void prf_store_##name(void *to, type value)                                      \
    {                                                                                              \
        __builtin_memcpy(to, &value, sizeof value);                                                \
    }

PRF_DEFINE_ACCESS(u16, uint16_t)
PRF_DEFINE_ACCESS(u32, uint32_t)
PRF_DEFINE_ACCESS(u64, uint64_t)
PRF_DEFINE_ACCESS(address, uintptr_t)

/* Atomic operations on ordinary fields, as the compiler's profile sections have no _Atomic. */
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_4
#define PRF_LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define PRF_STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define PRF_ADD(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_SEQ_CST)
/* Stores `value` if `*place` equals `*expected`; otherwise updates `*expected`. */
#define PRF_SWAP_IF(place, expected, value)                                                        \
    __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#else
/* Small single-core processors have no atomic instructions, and firmware has no libatomic. */
#define PRF_LOAD(place) (*(place))
#define PRF_STORE(place, value) (*(place) = (value))
#define PRF_ADD(place, amount) (*(place) += (amount))
#define PRF_SWAP_IF(place, expected, value)                                                        \
    (*(place) == *(expected) ? (*(place) = (value), true) : (*(expected) = *(place), false))
#endif

typedef uint64_t prf_aligned_u64 __attribute__((aligned(8)));

static inline void prf_add_atomically(prf_aligned_u64 *place, uint64_t amount)
{
    /* Clang defines this macro for Cortex-M too, but then calls libatomic, which firmware lacks. */
#if defined(__GCC_HAVE_SYNC_COMPARE_AND_SWAP_8) && __STDC_HOSTED__
    __atomic_add_fetch(place, amount, __ATOMIC_RELAXED);
#else
    *place += amount;
#endif
}

/* A byte array that moves as it grows. All zeros is an empty one. To free it, release `memory`. */
struct prf_list {
    struct prf_span memory;
    size_t size;
};

/* False, and no change, if there is no memory. */
bool prf_list_add(struct prf_list *list, const void *data, size_t size);

/* Takes zeroed memory off `scratch`, for what is too large for a signal stack. Callers pass scratch
 * by value, so returning frees it. All sizes have fixed limits: running out is a bug, and traps. */
void *prf_scratch_take(struct prf_span *scratch, size_t size);

/* A chain of allocations that are freed together. Any thread or signal handler may add to it. */
struct prf_block {
    struct prf_block *next;
    size_t size; /* with this header */
};

/* Like prf_allocate, but the chain owns the memory. */
struct prf_span prf_blocks_add(struct prf_block **chain, size_t size);

bool prf_blocks_hold(const struct prf_block *chain, const void *address);
void prf_blocks_release(struct prf_block *chain);

/* Like strspn, strcspn and !strcmp, which the program may have replaced. */
size_t prf_count_among(const char *string, const char *set);
size_t prf_count_before(const char *string, const char *set);
bool prf_same_string(const char *a, const char *b);

static inline size_t prf_length(const char *string)
{
    return prf_count_before(string, "");
}

/* Copies the strings to one allocation, points them there, and returns it; empty if it failed. */
struct prf_span prf_keep_strings(const char **const strings[], size_t count);

/* A string that is built in a fixed space. What does not fit is cut off. */
struct prf_text {
    char *data; /* always terminated */
    size_t size, capacity;
    bool overflowed;
};
struct prf_text prf_text_in(char *space, size_t capacity);
void prf_text_add_part(struct prf_text *text, const char *part, size_t size);
void prf_text_add(struct prf_text *text, const char *string);
void prf_text_add_number(struct prf_text *text, uint64_t number);

#endif
