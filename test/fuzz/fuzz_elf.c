/* What `check` and `run` read of an ELF binary. */
#include "fuzz.h"

#include "tool/binary/inspect.h"
#include "tool/common/files.h"

#include <elf.h>

#ifndef SEED_FILE
#define SEED_FILE "libelf_seed.so"
#endif

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    (void)seed;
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
