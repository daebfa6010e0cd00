/* Storing counts in a file with any contents. The choices are the module, the version, the
 * kind of request and the counts. */
#include "fuzz.h"

#include "store/store.h"

#include <sys/mman.h>
#include <unistd.h>

enum { POOL = 1, EXCLUSIVE = 2, SPARSE = 4, MAY_MAP = 8, SLOT = 16, FEW_VALUES = 32 };

static int descriptor(void)
{
    static int file = -1;
    if (file < 0)
        file = memfd_create("pool", 0);
    REQUIRE(file >= 0);
    return file;
}

static void set_file(const uint8_t *data, size_t size)
{
    REQUIRE(ftruncate(descriptor(), 0) == 0);
    REQUIRE(!size || pwrite(descriptor(), data, size, 0) == (ssize_t)size);
}

static struct prf_span read_file(void)
{
    const struct prf_span file = new_zeros((size_t)lseek(descriptor(), 0, SEEK_END));
    REQUIRE(pread(descriptor(), file.data, file.size, 0) == (ssize_t)file.size);
    return file;
}

struct result {
    enum prf_reason refusal;
    size_t at;
};

static struct result store_counts(struct specimen *specimen, uint32_t version, uint8_t kind)
{
    static _Alignas(16) uint8_t scratch[76 * 1024];
    const struct prf_module *const module = module_of(specimen);
    struct prf_value_list value_list;
    const struct prf_request request = {
        .module = module,
        .format = prf_format_of(version),
        .counts = {{module->array[0], module->array[1]}, &value_list},
        .scratch = {scratch, sizeof scratch},
        .page_size = 512,
        .last_written_at = PRF_NOWHERE,
        .slot_at = PRF_NOWHERE,
        .claim = kind & SLOT,
        .pool = kind & POOL,
        .one_module = kind & EXCLUSIVE,
        .sparse = kind & SPARSE,
        .may_map = kind & MAY_MAP};
    struct prf_opened opened = {.file.descriptor = descriptor()};
    struct prf_placement placement;
    const size_t allocations = host_allocations();
    module->values->limit = kind & FEW_VALUES ? 2 : 0;
    REQUIRE(prf_value_list_take(&value_list, module, request.format));
    REQUIRE(prf_os_file_info(&opened.file, &opened.info) == 0);
    const struct prf_outcome outcome = prf_store(&opened, &request, &placement);
    REQUIRE(!outcome.error && outcome.verdict == (outcome.reason ? PRF_ELSEWHERE : PRF_STORED));
    module->values->limit = 0;
    prf_value_list_free(&value_list);
    REQUIRE(host_allocations() == allocations);
    return (struct result){outcome.reason, placement.at};
}

/* Several runs of the module, and now and then of another. The file must hold their sum. */
size_t make_seed(struct prf_span space, uint64_t *seed)
{
    uint8_t choices[CHOICES];
    random_fill(seed, choices, sizeof choices);
    const struct specimen *const own = chosen_specimen(choices[0], false);
    const uint32_t version = chosen_version(own, choices[1]);
    struct counts expected = {0}, found = {0};
    bool alone = true;
    set_file(NULL, 0);
    for (size_t runs = 1 + random_below(seed, 4); runs; runs--) {
        const uint8_t choice = random_below(seed, 6) ? choices[0] : (uint8_t)random_word(seed);
        struct specimen *const specimen = chosen_specimen(choice, random_below(seed, 2));
        const uint8_t kind = (uint8_t)(random_word(seed) & (SPARSE | MAY_MAP | SLOT));
        specimen_run(specimen, seed, &expected);
        const bool stored =
            !store_counts(specimen, chosen_version(specimen, choices[1]), kind).refusal;
        alone &= choice == choices[0];
        REQUIRE(stored || !alone);
    }
    const struct prf_span file = read_file();
    for (size_t at = 0; alone && at < file.size;)
        at += file.data[at] ? read_profile(own, prf_span_from(file, at), &found) : 8;
    narrow_counts(&expected, version);
    REQUIRE(!alone || same_counts(&found, &expected));

    size_t size = add_to_seed(space, 0, choices, sizeof choices);
    size = add_to_seed(space, size, file.data, file.size);
    free(file.data);
    host_release_all();
    return size;
}

static void require_sound_profile(struct specimen *specimen, size_t at, bool sparse,
                                  struct prf_span file)
{
    struct prf_profile chosen;
    REQUIRE(!prf_profile_open(&chosen, prf_span_from(file, at)));
    REQUIRE(!prf_profile_check_values(&chosen, &chosen.records));
    REQUIRE(sparse ||
            prf_profile_match(&chosen, module_of(specimen), PRF_SAME_MODULE) == PRF_SAME_MODULE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < CHOICES)
        return 0;
    struct specimen *const specimen = chosen_specimen(data[0], false);
    const uint32_t version = chosen_version(specimen, data[1]);
    const struct prf_span before = {(uint8_t *)data + CHOICES, size - CHOICES};
    uint64_t seed = data[3];
    specimen_run(specimen, &seed, &(struct counts){0});
    set_file(before.data, before.size);

    const struct result first = store_counts(specimen, version, data[2]);
    const struct prf_span after = read_file();
    if (first.refusal) {
        REQUIRE(prf_span_equal(before, after));
    } else {
        require_sound_profile(specimen, first.at, data[2] & SPARSE, after);
        /* Counts that went into a file must not be set aside with it by the next such run. */
        if ((data[2] & (POOL | SLOT)) == POOL)
            REQUIRE(store_counts(specimen, version, data[2]).refusal != PRF_FILE_DAMAGED);
    }
    free(after.data);
    host_release_all();
    return 0;
}
