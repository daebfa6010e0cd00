/* The routines that a C compiler expects even without a libc. Firmware that has one, such as
 * newlib or picolibc, does not need this file. */
#include <stddef.h>
#include <stdint.h>

void *memcpy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
    return to;
}

void *memset(void *to, int value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = (uint8_t)value;
    return to;
}

int memcmp(const void *first, const void *second, size_t size)
{
    const uint8_t *const a = first, *const b = second;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

void __aeabi_memcpy(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
}

void __aeabi_memset(void *to, size_t size, int value)
{
    memset(to, value, size);
}

void __aeabi_memclr(void *to, size_t size)
{
    memset(to, 0, size);
}

/* The forms for aligned memory. */
extern __typeof__(__aeabi_memcpy) __aeabi_memcpy4 __attribute__((alias("__aeabi_memcpy")));
extern __typeof__(__aeabi_memcpy) __aeabi_memcpy8 __attribute__((alias("__aeabi_memcpy")));
extern __typeof__(__aeabi_memset) __aeabi_memset4 __attribute__((alias("__aeabi_memset")));
extern __typeof__(__aeabi_memset) __aeabi_memset8 __attribute__((alias("__aeabi_memset")));
extern __typeof__(__aeabi_memclr) __aeabi_memclr4 __attribute__((alias("__aeabi_memclr")));
extern __typeof__(__aeabi_memclr) __aeabi_memclr8 __attribute__((alias("__aeabi_memclr")));
