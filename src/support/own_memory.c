/* The runtime's own memcpy, memset and memcmp, as the program may have replaced libc's. */
#include "support/support.h"

__attribute__((used)) void *prf_memcpy(void *to, const void *from, size_t size);
__attribute__((used)) void *prf_memset(void *to, int byte, size_t size);
__attribute__((used)) int prf_memcmp(const void *a, const void *b, size_t size);

typedef uint64_t vector __attribute__((vector_size(16), aligned(1), may_alias));
enum { LINE = 4 * sizeof(vector) };

void *prf_memcpy(void *to, const void *from, size_t size)
{
    uint8_t *target = to;
    const uint8_t *source = from;
#ifdef __x86_64__
    /* `rep movsb` is slow to start, but does not fetch the cache lines that it overwrites. */
    enum { LONG = 2048 };
    if (size >= LONG)
        __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
#endif
    for (; size >= sizeof(vector); size -= sizeof(vector)) {
        *(vector *)target = *(const vector *)source;
        target += sizeof(vector);
        source += sizeof(vector);
    }
    while (size--)
        *target++ = *source++;
    return to;
}

void *prf_memset(void *to, int byte, size_t size)
{
    const uint64_t word = (uint8_t)byte * UINT64_C(0x0101010101010101);
    uint8_t *target = to;
#pragma GCC unroll 4
    for (; size >= sizeof(vector); size -= sizeof(vector), target += sizeof(vector))
        *(vector *)target = (vector){word, word};
    while (size--)
        *target++ = (uint8_t)byte;
    return to;
}

int prf_memcmp(const void *a, const void *b, size_t size)
{
    const uint8_t *left = a, *right = b;
    for (; size >= LINE; size -= LINE, left += LINE, right += LINE) {
        const vector *const x = (const vector *)left, *const y = (const vector *)right;
        const vector difference = (x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]) | (x[3] ^ y[3]);
        if (difference[0] | difference[1])
            break;
    }
    for (; size; size--, left++, right++)
        if (*left != *right)
            return *left - *right;
    return 0;
}
