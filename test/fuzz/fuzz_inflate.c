/* The inflater, against zlib. The input is tried as a stream, and as text for zlib to pack. */
#include "fuzz.h"

#include "format/format.h"

#include <zlib.h>

enum { MOST = 4096 };

static struct prf_span pack(const uint8_t *data, size_t size, int level)
{
    uLongf packed_size = compressBound(size);
    const struct prf_span packed = new_zeros(packed_size);
    REQUIRE(compress2(packed.data, &packed_size, data, size, level) == Z_OK);
    return (struct prf_span){packed.data, packed_size};
}

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    static const char *const words[] = {"main\1", "_ZN4llvm", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
                                        "St6vectorIiSaIiEE", "0123456789"};
    uint8_t text[MOST / 4];
    size_t size = 0;
    for (size_t left = 1 + random_below(seed, 8); left; left--)
        size += make_text_seed((struct prf_span){text + size, sizeof text - size}, seed, 1, words,
                               PRF_LENGTH(words));
    const struct prf_span packed = pack(text, size, (int)random_below(seed, 10));
    size = add_to_seed(space, 0, packed.data, packed.size);
    free(packed.data);
    return size;
}

static void require_unpacks(struct prf_span packed, const uint8_t *data, size_t size)
{
    const struct prf_span plain = new_zeros(size), longer = new_zeros(size + 1);
    REQUIRE(prf_inflate(packed, plain) && (!size || memcmp(plain.data, data, size) == 0));
    REQUIRE(!prf_inflate(packed, longer));
    free(longer.data);
    free(plain.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct prf_span input = new_copy(data, size), plain = new_zeros(MOST);
    uLongf plain_size = plain.size;
    if (uncompress(plain.data, &plain_size, data, size) == Z_OK)
        require_unpacks(input, plain.data, plain_size);
    else
        prf_inflate(input, (struct prf_span){plain.data + MOST - plain_size, plain_size});

    const struct prf_span packed = pack(data, size, (int)(size % 10));
    require_unpacks(packed, data, size);
    free(packed.data);
    free(plain.data);
    free(input.data);
    return 0;
}
