/* Depositing counts in a file with any contents. The choices are the module, the version, the
 * kind of deposit and the counts. */
#include "fuzz.h"

#include "output/deposit.h"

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

static struct prf_deposit deposit_counts(struct specimen *specimen, uint32_t version, uint8_t kind)
{
    static _Alignas(8) uint8_t scratch[68 * 1024];
    const struct prf_module *const module = module_of(specimen);
    struct prf_counts counts = {.area = {module->area[0], module->area[1]}};
    struct prf_deposit deposit = {.module = module,
                                  .format = prf_format_of(version),
                                  .counts = &counts,
                                  .scratch = {scratch, sizeof scratch},
                                  .value_limit = kind & FEW_VALUES ? 2 : PRF_MAX_SITE_VALUES,
                                  .page_size = kind & SLOT ? 512 : 0,
                                  .known_at = PRF_NOWHERE,
                                  .sealed_at = PRF_NOWHERE,
                                  .pool = kind & POOL,
                                  .exclusive = kind & EXCLUSIVE,
                                  .sparse = kind & SPARSE,
                                  .may_map = kind & MAY_MAP};
    struct prf_opened opened = {.file.descriptor = descriptor()};
    const size_t allocations = host_allocations();
    REQUIRE(prf_tally_take(&counts.tally, module, deposit.format));
    REQUIRE(prf_os_file_info(&opened.file, &opened.info) == 0);
    REQUIRE(prf_deposit(&deposit, &opened) == 0);
    REQUIRE(deposit.stored == !deposit.refusal);
    prf_tally_free(&counts.tally);
    REQUIRE(host_allocations() == allocations);
    deposit.counts = NULL;
    return deposit;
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
            deposit_counts(specimen, chosen_version(specimen, choices[1]), kind).stored;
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

static void require_sound_home(struct specimen *specimen, const struct prf_deposit *deposit,
                               struct prf_span file)
{
    struct prf_profile home;
    REQUIRE(!prf_profile_open(&home, prf_span_from(file, deposit->profile_at)));
    REQUIRE(!prf_profile_check_values(&home, &home.records));
    REQUIRE(deposit->sparse ||
            prf_profile_likeness(&home, module_of(specimen), PRF_SAME_MODULE) == PRF_SAME_MODULE);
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

    const struct prf_deposit first = deposit_counts(specimen, version, data[2]);
    const struct prf_span after = read_file();
    if (first.refusal) {
        REQUIRE(prf_span_equal(before, after));
    } else {
        require_sound_home(specimen, &first, after);
        /* Counts that went into a file must not be set aside with it by the next such run. */
        if (first.pool && !first.page_size)
            REQUIRE(deposit_counts(specimen, version, data[2]).refusal != PRF_FILE_DAMAGED);
    }
    free(after.data);
    host_release_all();
    return 0;
}
