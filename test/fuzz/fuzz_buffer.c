/* Checking and merging a buffer. The choices are the module, and the buffer's alignment. */
#include "fuzz.h"

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    uint8_t choices[CHOICES];
    random_fill(seed, choices, sizeof choices);
    struct specimen *const specimen = chosen_specimen(choices[0], random_below(seed, 2));
    specimen_run(specimen, seed, &(struct counts){0});
    const struct prf_span profile = specimen_write(specimen, chosen_version(specimen, choices[2]));
    size_t size = add_to_seed(space, 0, choices, sizeof choices);
    size = add_to_seed(space, size, profile.data, profile.size);
    free(profile.data);
    host_release_all();
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < CHOICES)
        return 0;
    struct specimen *const specimen = chosen_specimen(data[0], false);
    struct prf_binary *const binary = &specimen->binary;
    const size_t coff_padding = data[1] % CHOICES;
    const struct prf_span space =
        new_copy(data + CHOICES - coff_padding, size - CHOICES + coff_padding);
    const struct prf_span buffer = prf_span_from(space, coff_padding);
    uint64_t seed = 1;
    specimen_call(specimen, 0, &seed, &(struct counts){0});

    const struct prf_span before = specimen_write(specimen, specimen->shape.version);
    const enum libprofile_status status = prf_buffer_check(binary, buffer.data, buffer.size);
    REQUIRE(prf_buffer_merge(binary, buffer.data, buffer.size) == status);
    const struct prf_span after = specimen_write(specimen, specimen->shape.version);
    REQUIRE(memcmp(buffer.data, data + CHOICES, buffer.size) == 0);
    if (status == LIBPROFILE_OK)
        REQUIRE(prf_buffer_check(binary, after.data, after.size) == LIBPROFILE_OK);
    else
        REQUIRE(prf_span_equal(before, after));

    free(before.data);
    free(after.data);
    free(space.data);
    host_release_all();
    return 0;
}
