/* The allocator for WebAssembly, with or without a libc. A static arena comes first, since growing
 * the memory detaches the host's views of it, and a simple malloc may claim all of it. Pages cannot
 * be given back, so they are reused. */
#include "support/host.h"

enum { ARENA_SIZE = 512 * 1024, PAGE = 64 * 1024, UNIT = 16 };

/* Free memory is all zeros, but for one of these at the start of each block. */
struct block {
    struct block *next; /* at a higher address, and not adjacent */
    size_t size;
};

static _Alignas(UNIT) uint8_t arena[ARENA_SIZE];
static struct block *free_list;
static bool arena_added;
static uint32_t locked;

extern void *__libc_malloc(size_t size) __attribute__((weak));
extern void __libc_free(void *memory) __attribute__((weak));

static void lock(void)
{
    while (!PRF_SWAP_IF(&locked, &(uint32_t){0}, 1)) {
    }
}

static void unlock(void)
{
    PRF_STORE(&locked, 0);
}

static void join_next(struct block *block)
{
    struct block *const next = block->next;
    if (next && (uintptr_t)block + block->size == (uintptr_t)next) {
        *block = (struct block){next->next, block->size + next->size};
        *next = (struct block){0};
    }
}

static void add_free(void *zeros, size_t size)
{
    struct block *const block = zeros, *before = NULL, **link = &free_list;
    for (; *link && (uintptr_t)*link < (uintptr_t)block; link = &before->next)
        before = *link;
    *block = (struct block){*link, size};
    *link = block;
    join_next(block);
    if (before)
        join_next(before);
}

static uint8_t *take_free(size_t size)
{
    struct block **link = &free_list;
    while (*link && (*link)->size < size)
        link = &(*link)->next;
    struct block *const block = *link;
    if (!block)
        return NULL;
    uint8_t *const memory = (uint8_t *)block;
    *link = block->next;
    if (block->size > size)
        add_free(memory + size, block->size - size);
    *block = (struct block){0};
    return memory;
}

static bool grow(size_t size)
{
    /* At its first call, the malloc of an older wasi-libc takes every page there is by then. */
    if (__libc_malloc && __libc_free)
        __libc_free(__libc_malloc(1));
    const size_t pages = prf_round_up(size, PAGE) / PAGE;
    const size_t first = __builtin_wasm_memory_grow(0, pages);
    if (first != SIZE_MAX)
        add_free((void *)(first * PAGE), pages * PAGE);
    return first != SIZE_MAX;
}

struct prf_span prf_allocate(size_t size)
{
    if (!size || size > SIZE_MAX - PAGE)
        return (struct prf_span){0};
    const size_t rounded = prf_round_up(size, UNIT);
    lock();
    if (!arena_added)
        add_free(arena, sizeof arena);
    arena_added = true;
    uint8_t *memory = take_free(rounded);
    if (!memory && grow(rounded))
        memory = take_free(rounded);
    unlock();
    return (struct prf_span){memory, memory ? size : 0};
}

void prf_release(struct prf_span *memory)
{
    const struct prf_span old = *memory;
    *memory = (struct prf_span){0};
    if (!old.data)
        return;
    prf_fill(old.data, 0, prf_round_up(old.size, UNIT));
    lock();
    add_free(old.data, prf_round_up(old.size, UNIT));
    unlock();
}

bool prf_is_only_thread(void)
{
    return false;
}
