/* Response files: what is read must come back the same after it has been written. */
#include "fuzz.h"

#include "tool/run/arguments.h"

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    static const char *const words[] = {"-lc", " ", "\n", "\"", "'", "\\", "a b", "%s"};
    return make_text_seed(space, seed, 0, words, PRF_LENGTH(words));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *const quoted = new_string(data, size);
    struct list words = {0}, again = {0};
    char *written = NULL;
    size_t written_size;
    FILE *const file = open_memstream(&written, &written_size);
    REQUIRE(file);
    parse_arguments(&words, quoted);
    print_arguments(file, &words);
    fclose(file);
    parse_arguments(&again, written);
    REQUIRE(again.count == words.count);
    for (size_t i = 0; i < words.count; i++)
        REQUIRE(equal(words.items[i], again.items[i]));
    list_free(&again);
    list_free(&words);
    free(written);
    free(quoted);
    return 0;
}
