/* All that the command reads of a binary. */
#include "fuzz.h"

#include "tool/binary/inspect.h"
#include "tool/common/files.h"

#include <elf.h>

#ifndef SEED_FILE
#define SEED_FILE "libelf_seed.so"
#endif

/* The least that passes for an instrumented binary in each of the other formats. */
static size_t make_other_seed(struct prf_span space, uint64_t *seed)
{
    static const char seeds[][160] = {
        ("MZ..........................................................\x40\0\0\0"
         "PE\0\0..\2\0............\0\0...lprfc.lcovmap"),
        "\xCF\xFA\xED\xFE........\2\0\0\0....\x40\0\0\0........__llvm_prf_cnts__llvm_covmap",
        "\0asm\1\0\0\0\0\x0E\x0D__llvm_covmap\0\x14\4name__llvm_prf_cnts"};
    const size_t size =
        add_to_seed(space, 0, seeds[random_below(seed, PRF_LENGTH(seeds))], sizeof *seeds);
    struct inspection found;
    REQUIRE(!inspect((struct prf_span){space.data, size}, &found));
    REQUIRE(size < sizeof *seeds || (found.other_format && found.instrumentation == COVERAGE));
    return size;
}

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    if (!random_below(seed, 4))
        return make_other_seed(space, seed);
    struct prf_span bytes;
    struct inspection found;
    REQUIRE(!map_file(SEED_FILE, &bytes) && !inspect(bytes, &found));
    REQUIRE(found.runtime == OUR_RUNTIME && found.instrumentation == COVERAGE && found.versions);
    const size_t size = add_to_seed(space, 0, bytes.data, bytes.size);
    unmap_file(bytes);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct prf_span bytes = new_copy(data, size);
    struct elf elf;
    struct inspection found;
    const char *const fault = inspect(bytes, &found);
    REQUIRE(has_counters(&found) ? !fault : !found.versions);
    if (!elf_open(&elf, bytes)) {
        struct list strings = {0};
        REQUIRE(elf_same_target(&elf, bytes));
        elf_dynamic_strings(&elf, DT_NEEDED, &strings);
        elf_dynamic_strings(&elf, DT_RUNPATH, &strings);
        list_free(&strings);
    }
    free(bytes.data);
    return 0;
}
