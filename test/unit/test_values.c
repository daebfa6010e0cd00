/* The value store: growth, eviction, lack of memory and threads. */
#include "unit.h"

#include "specimen.h"

#include <pthread.h>
#include <sched.h>

enum { SITES = 200, THREADS = 4 };

/* One record and its store, with no module around them. */
static struct {
    PRF_RECORD_TYPE(10) record;
    uintptr_t heads[SITES];
    struct prf_values values;
} store;

static void start(uint32_t limit)
{
    prf_fill(&store, 0, sizeof store);
    store.record.sites[LIBPROFILE_CALL_TARGETS] = SITES;
    store.record.values = (uintptr_t)store.heads;
    store.values.limit = limit;
}

static void add(uint32_t site, uint64_t value, uint64_t count)
{
    prf_values_add(&store.values, prf_format_of(10), (uint8_t *)&store.record, site, value, count);
}

static const uintptr_t *heads(void)
{
    return prf_site_heads(prf_format_of(10), (uint8_t *)&store.record);
}

static size_t length_at(uint32_t site, uint32_t sequence)
{
    size_t length = 0;
    PRF_FOR_EACH_NODE (node, &store.values, heads(), site, sequence)
        length++;
    return length;
}

static size_t length_of(uint32_t site)
{
    return length_at(site, UINT32_MAX);
}

static uint64_t count_of(uint32_t site, uint64_t value)
{
    PRF_FOR_EACH_NODE (node, &store.values, heads(), site, UINT32_MAX)
        if (node->value == value)
            return node->count;
    return 0;
}

/* Some strides make values that agree in all their low bits, and so collide in any index. */
TEST(counts_are_exact_for_any_number_of_values_up_to_the_limit)
{
    static const uint64_t strides[] = {1, 16, 4096, UINT64_C(1) << 32, UINT64_C(0x123456789ABC)};
    uint64_t seed = 1;
    for (size_t s = 0; s < PRF_LENGTH(strides); s++) {
        start(PRF_MAX_SITE_VALUES);
        for (uint32_t site = 0; site < 17; site++) {
            const size_t length = site < 16 ? site * site + 1 : PRF_MAX_SITE_VALUES;
            uint64_t expected[PRF_MAX_SITE_VALUES] = {0};
            for (size_t i = 0; i < 10 * length; i++) {
                const size_t which = i < length ? i : random_below(&seed, length);
                add(site, which * strides[s], i + 1);
                expected[which] += i + 1;
            }
            assert_int_equal(length_of(site), length);
            for (size_t i = 0; i < length; i++)
                assert_int_equal(count_of(site, i * strides[s]), expected[i]);
        }
    }
}

TEST(the_limit_is_24_or_with_our_own_site_pointers_255)
{
    for (int ours = 0; ours < 2; ours++) {
        start(0);
        if (ours)
            store.record.values = 0;
        for (uint64_t value = 0; value < 300; value++)
            add(SITES - 1, value, 1);
        assert_int_equal(length_of(SITES - 1), ours ? 255 : 24);
    }
}

TEST(a_newcomer_wears_down_the_least_counted_value)
{
    start(2);
    add(0, 100, 50);
    add(0, 200, 3);
    add(0, 300, 2);
    assert_int_equal(count_of(0, 200), 1);
    assert_int_equal(count_of(0, 300), 0);
    add(0, 300, 1);
    add(0, 300, 6);
    assert_int_equal(count_of(0, 100), 50);
    assert_int_equal(count_of(0, 200), 0);
    assert_int_equal(count_of(0, 300), 7);
    assert_int_equal(length_of(0), 2);
}

TEST(a_value_with_a_majority_survives_even_if_it_comes_late)
{
    for (uint32_t limit = 1; limit <= 24; limit++) {
        start(limit);
        for (uint64_t i = 0; i < 1000; i++)
            add(0, 1000 + i % 100, 1);
        for (uint64_t i = 0; i < 3000; i++)
            add(0, i % 4 ? 7 : 2000 + i, 1);
        assert_true(count_of(0, 7) > 0);
    }
}

TEST(clearing_keeps_the_nodes_and_zeroes_their_counts)
{
    start(0);
    for (uint32_t i = 0; i < 100; i++)
        add(i % 10, i, 3);
    add(11, 1, 0);
    assert_int_equal(length_of(11), 0);
    assert_int_equal(prf_values_total(&store.values), 300);
    prf_values_clear(&store.values);
    assert_int_equal(prf_values_total(&store.values), 0);
    add(5, 15, 2);
    assert_int_equal(count_of(5, 15), 2);
    assert_int_equal(length_of(5), 10);
}

TEST(nodes_never_run_out)
{
    start(100);
    for (uint32_t i = 0; i < 100 * SITES; i++)
        add(i % SITES, i, 1);
    assert_true(host_allocations() > 1);
    assert_false(store.values.lost);
    assert_int_equal(prf_values_total(&store.values), 100 * SITES);
}

TEST(without_memory_the_static_pools_are_used_and_then_values_are_dropped)
{
    const struct prf_span pools[] = {new_zeros(1003), new_zeros(500)};
    start(PRF_MAX_SITE_VALUES);
    store.values.spare[0] = prf_span_from(pools[0], 3);
    store.values.spare[1] = pools[1];
    host_is_out_of_memory = true;
    for (uint64_t value = 0; value < 100; value++)
        add(0, value, 1);
    const size_t kept = length_of(0);
    assert_true(store.values.lost);
    assert_in_range(kept, 1000 / sizeof(struct prf_node) + 1, 1500 / sizeof(struct prf_node));
    add(0, kept - 1, 1);
    assert_int_equal(count_of(0, kept - 1), 2);

    host_is_out_of_memory = false;
    add(0, 1000, 9);
    assert_int_equal(count_of(0, 1000), 9);
    free(pools[0].data);
    free(pools[1].data);
}

enum { RACING_VALUES = 20, RACING_ROUNDS = 10 };
static pthread_barrier_t starting_line;
static uint32_t finished;

static void *race(void *unused)
{
    pthread_barrier_wait(&starting_line);
    for (uint32_t site = 0; site < SITES; site++)
        for (uint32_t i = 0; i < RACING_VALUES * RACING_ROUNDS; i++)
            add(site, 16 * (uint64_t)(i % RACING_VALUES), 1);
    PRF_ADD(&finished, 1);
    return unused;
}

static size_t nodes_at(uint32_t sequence)
{
    size_t nodes = 0;
    for (uint32_t site = 0; site < SITES; site++)
        nodes += length_at(site, sequence);
    return nodes;
}

static void run_race(bool atomic, bool lazy_heads)
{
    pthread_t threads[THREADS];
    start(0);
    store.values.atomic = atomic;
    if (lazy_heads)
        store.record.values = 0;
    finished = 0;
    pthread_barrier_init(&starting_line, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, race, NULL), 0);
    pthread_barrier_wait(&starting_line);
    /* This is what lets a profile keep its size between being measured and being written. */
    while (PRF_LOAD(&finished) < THREADS) {
        const uint32_t sequence = prf_values_now(&store.values);
        const size_t nodes = nodes_at(sequence);
        sched_yield();
        REQUIRE(nodes <= sequence && nodes_at(sequence) == nodes);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&starting_line);
    for (uint32_t site = 0; site < SITES; site++) {
        assert_int_equal(length_of(site), RACING_VALUES);
        for (uint64_t i = 0; i < RACING_VALUES; i++)
            assert_in_range(count_of(site, 16 * i), atomic ? THREADS * RACING_ROUNDS : 1,
                            THREADS * RACING_ROUNDS);
    }
    prf_values_clear(&store.values);
    for (uint32_t site = 0; site < SITES; site++)
        PRF_FOR_EACH_NODE (node, &store.values, heads(), site, UINT32_MAX)
            assert_int_equal(node->count, 0);
    host_release_all();
}

TEST(threads_lose_no_value_and_with_atomic_no_count)
{
    for (int round = 0; round < 40; round++)
        run_race(round & 1, round & 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(counts_are_exact_for_any_number_of_values_up_to_the_limit),
        CASE(the_limit_is_24_or_with_our_own_site_pointers_255),
        CASE(a_newcomer_wears_down_the_least_counted_value),
        CASE(a_value_with_a_majority_survives_even_if_it_comes_late),
        CASE(clearing_keeps_the_nodes_and_zeroes_their_counts),
        CASE(nodes_never_run_out),
        CASE(without_memory_the_static_pools_are_used_and_then_values_are_dropped),
        CASE(threads_lose_no_value_and_with_atomic_no_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
