/* File name patterns. The choices are the room for the name, and the surroundings. */
#include "fuzz.h"

#include "output/output.h"

enum { PATTERN_AT = 2, AMPLE = 1 << 20 };

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    static const char *const words[] = {"%p", "%h", "%t", "%b",  "%c",          "%m",      "%4m",
                                        "%%", "%",  "/",  "%0m", "%999999999m", ".profraw"};
    return make_text_seed(space, seed, PATTERN_AT, words, PRF_LENGTH(words));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char ample[AMPLE];
    static uint8_t id[] = {1, 2, 3};
    if (size < PATTERN_AT)
        return 0;
    const struct prf_pattern_inputs inputs = {.process = UINT32_MAX - data[1],
                                              .signature = UINT64_MAX >> data[1] % 64,
                                              .first_of_pool = data[1] & 1,
                                              .host = "host",
                                              .temporary_directory = data[1] & 2 ? "/%t" : "",
                                              .build_id = {id, data[1] & 4 ? sizeof id : 0}};
    char *const pattern = new_string(data + PATTERN_AT, size - PATTERN_AT);
    const struct prf_span room = new_zeros(1 + (size_t)data[0]);
    struct prf_text whole = prf_text_in(ample, sizeof ample);
    struct prf_text part = prf_text_in((char *)room.data, room.size);
    const struct prf_pattern_traits traits = prf_pattern_expand(pattern, &inputs, &whole);
    const struct prf_pattern_traits part_traits = prf_pattern_expand(pattern, &inputs, &part);

    REQUIRE(strlen(whole.data) == whole.size && strlen(part.data) == part.size);
    REQUIRE(part.size == prf_min(whole.size, room.size - 1));
    REQUIRE(memcmp(part.data, whole.data, part.size) == 0);
    REQUIRE(part_traits.fault == (whole.size < room.size ? traits.fault : PRF_PATTERN_TOO_LONG));
    REQUIRE(!traits.live || strstr(pattern, "%c"));
    REQUIRE(strchr(pattern, '%') || strcmp(pattern, whole.data) == 0);
    free(pattern);
    free(room.data);
    return 0;
}
