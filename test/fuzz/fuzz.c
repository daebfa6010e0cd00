#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned number);

/* Sizes and offsets are aligned words, and their interesting values lie near the true ones. */
static void nudge_word(uint8_t *data, size_t size, uint64_t *seed)
{
    static const int8_t steps[] = {1, -1, 8, -8, 16, -16, 64, -64};
    const size_t words = random_below(seed, 2) ? size / 8 : prf_min(size / 8, 20);
    uint8_t *const word = data + 8 * random_below(seed, words);
    const uint64_t step = (uint64_t)steps[random_below(seed, PRF_LENGTH(steps))];
    prf_store_u64(word, prf_load_u64(word) + (random_below(seed, 4) ? step : step << 32));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned number)
{
    uint64_t seed = number;
    if (size < 8 || random_below(&seed, 32) == 0)
        return make_seed((struct prf_span){data, capacity}, &seed);
    if (random_below(&seed, 3))
        return LLVMFuzzerMutate(data, size, capacity);
    nudge_word(data, size, &seed);
    return size;
}

size_t add_to_seed(struct prf_span space, size_t size, const void *data, size_t data_size)
{
    const size_t fits = prf_min(data_size, space.size - size);
    prf_copy(space.data + size, data, fits);
    return size + fits;
}

size_t make_text_seed(struct prf_span space, uint64_t *seed, size_t choices,
                      const char *const *words, size_t word_count)
{
    size_t size = prf_min(choices, space.size);
    random_fill(seed, space.data, size);
    for (size_t left = 1 + random_below(seed, 12); left; left--) {
        const char *const word = words[random_below(seed, word_count)];
        size = add_to_seed(space, size, word, strlen(word));
    }
    return size;
}

char *new_string(const uint8_t *data, size_t size)
{
    char *const string = (char *)new_zeros(size + 1).data;
    prf_copy(string, data, size);
    return string;
}

struct specimen *chosen_specimen(uint8_t choice, bool other_load)
{
    static struct specimen *specimens[32][2];
    /* All at once, so that their layout does not depend on the inputs that came before. */
    for (size_t i = 0; !specimens[PRF_LENGTH(specimens) - 1][0]; i++) {
        uint64_t seed = i;
        struct shape shape = random_shape(&seed);
        if (i < 2) {
            shape = full_shape(10);
            shape.variant |= i ? LIBPROFILE_VARIANT_TEMPORAL : 0;
        }
        specimens[i][0] = specimen_new(shape);
        specimens[i][1] = specimen_new(shape);
    }
    struct specimen *const specimen = specimens[choice % PRF_LENGTH(specimens)][other_load];
    specimen_restart(specimen);
    return specimen;
}

uint32_t chosen_version(const struct specimen *specimen, uint8_t choice)
{
    const uint32_t version = choice % 16;
    const uint32_t oldest = specimen->shape.variant & (BYTES | LIBPROFILE_VARIANT_TEMPORAL) ? 8 : 5;
    return version >= oldest && version <= NEWEST ? version : specimen->shape.version;
}
