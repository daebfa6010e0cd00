#include "support.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

void give_up(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

/* SplitMix64. */
uint64_t random_word(uint64_t *seed)
{
    uint64_t word = *seed += UINT64_C(0x9E3779B97F4A7C15);
    word = (word ^ word >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    word = (word ^ word >> 27) * UINT64_C(0x94D049BB133111EB);
    return word ^ word >> 31;
}

size_t random_below(uint64_t *seed, size_t bound)
{
    return (size_t)(random_word(seed) % bound);
}

void random_fill(uint64_t *seed, uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)random_word(seed);
}

struct prf_span new_zeros(size_t size)
{
    const struct prf_span span = {calloc(prf_max(size, 1), 1), size};
    REQUIRE(span.data);
    return span;
}

struct prf_span new_copy(const void *data, size_t size)
{
    const struct prf_span span = new_zeros(size);
    prf_copy(span.data, data, size);
    return span;
}

bool host_is_out_of_memory;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *allocations[1024];
static size_t allocation_count;

struct prf_span __wrap_prf_allocate(size_t size);
struct prf_span __wrap_prf_build_id(const void *image);
void __wrap_prf_release(struct prf_span *memory);
void __real_prf_release(struct prf_span *memory);

struct prf_span __wrap_prf_allocate(size_t size)
{
    if (host_is_out_of_memory || !size)
        return (struct prf_span){0};
    const struct prf_span memory = new_zeros(size);
    pthread_mutex_lock(&lock);
    REQUIRE(allocation_count < PRF_LENGTH(allocations));
    allocations[allocation_count++] = memory.data;
    pthread_mutex_unlock(&lock);
    return memory;
}

void __wrap_prf_release(struct prf_span *memory)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < allocation_count; i++) {
        if (allocations[i] == memory->data) {
            allocations[i] = allocations[--allocation_count];
            free(memory->data);
            *memory = (struct prf_span){0};
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    /* Whatever is left is a mapping of a file. */
    __real_prf_release(memory);
}

struct prf_span __wrap_prf_build_id(const void *image)
{
    return *(const struct prf_span *)image;
}

size_t host_allocations(void)
{
    return allocation_count;
}

void host_release_all(void)
{
    while (allocation_count)
        free(allocations[--allocation_count]);
    host_is_out_of_memory = false;
}
