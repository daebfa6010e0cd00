/* Spans, and loads and stores that need no alignment. */
#ifndef PRF_FORMAT_BYTES_H
#define PRF_FORMAT_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRF_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* For a function with large locals, which inlining would keep on the stack beneath its caller's
 * other calls. A save has to fit in the little that stock needs. */
#define PRF_OWN_FRAME __attribute__((noinline))

/* For a small variable that every process uses. Among the zeroed data it could have a page to
 * itself, and a page fault costs as much as a dozen system calls. */
#if __STDC_HOSTED__ && defined(__ELF__)
#define PRF_WARM __attribute__((section(".data")))
#else
#define PRF_WARM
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

/* For sinks, which take NULL to mean zeros. */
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

#endif
