/* The real allocator, whose small requests share static memory, and our mem functions. */
#include "unit.h"

#include "counts/counts.h"
#include "support/host.h"

#include <pthread.h>

struct prf_span __real_prf_allocate(size_t size);
void __real_prf_release(struct prf_span *memory);

enum { HELD = 12, THREADS = 4 };

/* Each block is zero when it comes, and still has its own mark when it goes. */
static void *churn(void *number)
{
    uint64_t seed = 1 + (uintptr_t)number;
    struct prf_span kept[HELD] = {0};
    for (size_t round = 0; round < 5000 + HELD; round++) {
        const size_t slot = round < 5000 ? random_below(&seed, HELD) : round - 5000;
        const uint8_t mark = (uint8_t)(1 + slot + HELD * (uintptr_t)number);
        REQUIRE(!kept[slot].data || prf_is_filled(kept[slot].data, kept[slot].size, mark));
        __real_prf_release(&kept[slot]);
        if (round >= 5000)
            continue;
        const size_t size = 1 + random_below(&seed, round % 8 ? 600 : PRF_OWN_MAPPING + 100);
        kept[slot] = __real_prf_allocate(size);
        REQUIRE(kept[slot].size == size && (uintptr_t)kept[slot].data % 16 == 0);
        REQUIRE(prf_is_filled(kept[slot].data, size, 0));
        prf_fill(kept[slot].data, mark, size);
    }
    return NULL;
}

TEST(blocks_are_zeroed_kept_apart_and_given_back)
{
    struct prf_span first = __real_prf_allocate(PRF_OWN_MAPPING - 1);
    const uint8_t *const place = first.data;
    __real_prf_release(&first);

    pthread_t threads[THREADS];
    churn(NULL);
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    first = __real_prf_allocate(PRF_OWN_MAPPING - 1);
    assert_ptr_equal(first.data, place);
    __real_prf_release(&first);
}

TEST(a_page_or_more_is_a_mapping)
{
    struct prf_span memory = __real_prf_allocate(PRF_OWN_MAPPING);
    assert_non_null(memory.data);
    assert_int_equal((uintptr_t)memory.data % PRF_OWN_MAPPING, 0);
    __real_prf_release(&memory);
}

void *prf_memcpy(void *to, const void *from, size_t size);
void *prf_memset(void *to, int byte, size_t size);
int prf_memcmp(const void *a, const void *b, size_t size);

TEST(our_mem_functions_agree_with_libcs)
{
    enum { ROOM = 5000 };
    uint64_t seed = 7;
    static uint8_t from[ROOM], ours[ROOM], theirs[ROOM];
    random_fill(&seed, from, ROOM);
    for (size_t round = 0; round < 3000; round++) {
        const size_t size = round < 200 ? round : random_below(&seed, ROOM - 64);
        const size_t at = random_below(&seed, 32), source = random_below(&seed, 32);
        prf_memset(ours + source, (int)round, size);
        memset(theirs + source, (int)round, size);
        assert_memory_equal(ours, theirs, ROOM);
        assert_ptr_equal(prf_memcpy(ours + at, from + source, size), ours + at);
        memcpy(theirs + at, from + source, size);
        assert_memory_equal(ours, theirs, ROOM);
        const size_t place = at + random_below(&seed, size + 8);
        ours[place] = (uint8_t)random_word(&seed);
        const int expected = memcmp(ours + at, theirs + at, size);
        const int found = prf_memcmp(ours + at, theirs + at, size);
        assert_int_equal((found > 0) - (found < 0), (expected > 0) - (expected < 0));
        ours[place] = theirs[place];
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(blocks_are_zeroed_kept_apart_and_given_back),
        CASE(a_page_or_more_is_a_mapping),
        CASE(our_mem_functions_agree_with_libcs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
