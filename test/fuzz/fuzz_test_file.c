/* The files of `run --per-test`: one that passes the check can be read to its end. */
#include "fuzz.h"

#include "tool/per_test/test_file.h"

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    static const char sound[] = TEST_MAGIC "\0\1\3./t\31\2id\10\1namehashcodehash\2\1\201\1";
    (void)seed;
    const size_t size = prf_min(space.size, sizeof sound - 1);
    prf_copy(space.data, sound, size);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct test_file file;
    struct test_function function = {0};
    const bool sound = parse_test((struct prf_span){(uint8_t *)data, size}, &file);
    for (size_t i = 0; sound && i < file.module_count; i++)
        while (take_function(&file.modules[i], &function))
            REQUIRE(function.counters.size <= size * file.modules[i].counter_size);
    free(function.counters.data);
    free_test(&file);
    return 0;
}
