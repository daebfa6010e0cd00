/* Reading any machine's raw file and adding it up. What is written must be sound, and its own sum.
 */
#include "abroad.h"
#include "fuzz.h"

#include "tool/merge/sum.h"

/* Empty if the file is refused. */
static struct prf_span merge(struct prf_span bytes, const struct prf_format *format)
{
    struct raw_file file = raw_file_parse(bytes);
    struct sum sum = {0};
    char *data = NULL;
    size_t size = 0;
    if (!file.fault && sum_add(&sum, &file) == SUM_ADDED && sum_converts_to(&sum, format)) {
        FILE *const output = open_memstream(&data, &size);
        REQUIRE(output && sum_write(&sum, format, output));
        fclose(output);
    }
    sum_free(&sum);
    raw_file_free(&file);
    return (struct prf_span){(uint8_t *)data, size};
}

/* On any machine a profile has the same sum. */
static struct prf_span for_any_machine(struct prf_span profile, uint64_t *seed)
{
    const struct prf_format *const newest = prf_format_of(NEWEST);
    const struct prf_span theirs =
        written_abroad(profile, random_below(seed, 2), random_below(seed, 2));
    const struct prf_span expected = merge(profile, newest), found = merge(theirs, newest);
    REQUIRE(prf_span_equal(expected, found));
    free(expected.data);
    free(found.data);
    return theirs;
}

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    uint8_t choices[CHOICES];
    random_fill(seed, choices, sizeof choices);
    size_t size = add_to_seed(space, 0, choices, sizeof choices);
    for (size_t left = 1 + random_below(seed, 3); left; left--) {
        struct specimen *const specimen = chosen_specimen(choices[1], random_below(seed, 2));
        specimen_run(specimen, seed, &(struct counts){0});
        const struct prf_span profile =
            specimen_write(specimen, chosen_version(specimen, choices[2 + left]));
        const struct prf_span theirs = for_any_machine(profile, seed);
        size = add_to_seed(space, size, theirs.data, theirs.size);
        free(theirs.data);
        free(profile.data);
    }
    host_release_all();
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < CHOICES)
        return 0;
    const struct prf_format *const format = prf_format_of(5 + data[0] % 7U);
    const struct prf_span input = new_copy(data + CHOICES, size - CHOICES);
    /* An older version can make two modules, or two functions, look alike; so compare from there.
     */
    struct prf_span step[4] = {input};
    for (size_t i = 1; i < PRF_LENGTH(step) && step[i - 1].size; i++) {
        step[i] = merge(step[i - 1], format);
        REQUIRE(i == 1 || step[i].size);
    }
    REQUIRE(prf_span_equal(step[2], step[3]));
    for (size_t i = 0; i < PRF_LENGTH(step); i++)
        free(step[i].data);
    return 0;
}
