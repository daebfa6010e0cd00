/* Allocates and frees blocks of many sizes, on as many threads as the argument says. */
#include "run_threads.h"

#include <stdint.h>
#include <stdlib.h>

enum { BLOCKS = 4096, STEPS = 3000000 };

static void *churn(void *argument)
{
    void *volatile blocks[BLOCKS] = {0};
    uint32_t chance = 1;
    for (uint32_t i = 0; i < STEPS; i++) {
        chance = chance * 1664525 + 1013904223;
        free(blocks[chance >> 20]);
        blocks[chance >> 20] = malloc(1 + (chance >> 8) % 1024);
    }
    for (size_t i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    return argument;
}

int main(int count, char **arguments)
{
    return run_threads(count, arguments, churn);
}
