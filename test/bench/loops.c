/* Prints the nanoseconds of a loop of indirect calls, of copies, or of counted branches. The
 * arguments are the kind, the number of choices, and the percentage that goes to one of them. */
#include "clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TURNS = 4000000 };

static volatile int sink;

#define EIGHT(each, n)                                                                             \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define DEFINE(n)                                                                                  \
    static void target_##n(void)                                                                   \
    {                                                                                              \
        sink = n;                                                                                  \
    }
#define NAME(n) target_##n,
EIGHT(DEFINE, 1)
EIGHT(DEFINE, 2)
EIGHT(DEFINE, 3)
static void (*const volatile targets[])(void) = {EIGHT(NAME, 1) EIGHT(NAME, 2) EIGHT(NAME, 3)};

/* A fixed pseudo-random order, too long for a branch predictor to learn. */
static uint8_t order[1 << 16];

__attribute__((noinline)) static void calls(void)
{
    for (size_t i = 0; i < TURNS; i++)
        targets[order[i % sizeof order]]();
}

__attribute__((noinline)) static void copies(void)
{
    static char from[256], to[256];
    for (size_t i = 0; i < TURNS; i++) {
        memcpy(to, from, (size_t)order[i % sizeof order] * 8 + 4);
        __asm__ volatile("" : : "r"(to), "r"(from) : "memory");
    }
}

__attribute__((noinline)) static void step(size_t i)
{
    if (i & 1)
        sink = 1;
    if (i & 2)
        sink = 2;
    if (i & 4)
        sink = 3;
}

int main(int count, char **arguments)
{
    const uint32_t choices = (uint32_t)strtoul(arguments[2], NULL, 10);
    const uint32_t skew = count > 3 ? (uint32_t)strtoul(arguments[3], NULL, 10) : 0;
    uint32_t random = 1;
    for (size_t i = 0; i < sizeof order; i++) {
        random = random * 1664525 + 1013904223;
        const uint32_t draw = random >> 8;
        order[i] = (uint8_t)(draw % 100 < skew ? 0 : draw / 100 % (choices - !!skew) + !!skew);
    }
    const int64_t start = now();
    if (strcmp(arguments[1], "calls") == 0)
        calls();
    else if (strcmp(arguments[1], "copies") == 0)
        copies();
    else
        for (size_t i = 0; i < TURNS; i++)
            step(i);
    printf("%lld\n", (long long)(now() - start));
    return 0;
}
