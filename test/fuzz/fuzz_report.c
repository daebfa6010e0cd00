/* From the bytes of a binary of any format, and any counters, to every form of the report. */
#include "fuzz.h"

#include "tool/binary/excerpt.h"
#include "tool/common/files.h"
#include "tool/coverage/owners.h"
#include "tool/render/html.h"

#ifndef SEED_FOLDER
#define SEED_FOLDER "report_seeds"
#endif

static const struct selection everything;

/* Most of a binary is not mapping, so libFuzzer seldom changes that. */
static void change_records(struct prf_span bytes, uint64_t *seed)
{
    struct binary binary = read_binary(bytes);
    const size_t count = binary.sections[FUNCTION_RECORDS].count;
    for (size_t left = count ? random_below(seed, 4) : 0; left; left--) {
        const struct prf_span section =
            binary.sections[FUNCTION_RECORDS].each[random_below(seed, count)];
        uint8_t *const byte = &section.data[random_below(seed, section.size)];
        *byte = (uint8_t)(*byte + random_below(seed, 17) - 8);
    }
    free_binary(&binary);
}

static size_t make_excerpt(struct prf_span space, struct prf_span program)
{
    struct excerpt excerpt = {read_binary(program), 1};
    FILE *const file = fmemopen(space.data, space.size, "w");
    REQUIRE(file);
    write_excerpt(file, &excerpt);
    fflush(file);
    const size_t size = prf_min((size_t)ftell(file), space.size);
    fclose(file);
    free_binary(&excerpt.binary);
    return size;
}

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    static const char *const names[] = {"elf.o",     "plain.o",   "coff.o", "macho.o", "wasm.o",
                                        "bitcode.o", "wrapped.o", "pe.exe", "wasm",    "archive"};
    char *const path = text(SEED_FOLDER "/%s", names[random_below(seed, PRF_LENGTH(names))]);
    struct build build = {.selection = &everything};
    struct prf_span bytes;
    bool instrumented;
    REQUIRE(!map_file(path, &bytes) && !load_code(&build, path, bytes, 1, &instrumented));
    REQUIRE(build.function_count == 2);
    const size_t size = random_below(seed, 8) ? add_to_seed(space, 0, bytes.data, bytes.size)
                                              : make_excerpt(space, bytes);
    unmap_file(bytes);
    free_build(&build);
    free(path);
    return size;
}

/* A sound region can have millions of lines, and then only takes time. */
static bool is_short(const struct function *function)
{
    for (uint32_t i = 0; i < function->body.region_count; i++)
        if (line_of(function->body.regions[i].end) > 2000)
            return false;
    return true;
}

static void count_at_random(struct build *build, uint64_t *seed)
{
    uint64_t counters[16];
    uint8_t bitmap[4];
    struct sum_function record = {
        .record = {.counter_count = PRF_LENGTH(counters), .bitmap_size = sizeof bitmap}};
    const struct sum_module module = {.functions = &record,
                                      .array = {{.data = (uint8_t *)counters}, {.data = bitmap}}};
    for (size_t i = 0; i < build->function_count; i++) {
        for (size_t j = 0; j < PRF_LENGTH(counters); j++)
            counters[j] = random_below(seed, 3) << random_below(seed, 2) * 54;
        random_fill(seed, bitmap, sizeof bitmap);
        add_record(&build->functions[i], &(struct sum){0}, &module, 0);
        if (is_short(&build->functions[i]))
            build->functions[i].first_program = random_below(seed, 2);
    }
}

static void check_and_write(const struct coverage *coverage)
{
    FILE *const out = fopen("/dev/null", "we");
    REQUIRE(out);
    write_summary(out, coverage);
    write_lcov(out, coverage);
    write_cobertura(out, coverage);
    write_json(out, coverage);
    write_markdown(out, coverage);
    write_index_page(out, coverage);
    for (size_t i = 0; i < coverage->file_count; i++) {
        const struct file_coverage *const file = &coverage->files[i];
        for (size_t j = 1; j < file->line_count; j++)
            REQUIRE(file->lines[j - 1].line < file->lines[j].line);
        for (size_t j = 1; j < file->missed_count; j++)
            REQUIRE(file->missed[j - 1].end <= file->missed[j].start);
        write_source_page(out, coverage, file);
    }
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct prf_span bytes = new_copy(data, size);
    struct build build = {.selection = &everything};
    uint64_t seed = hash_bytes(0, bytes);
    bool instrumented;
    /* The second is a variant of the first. */
    load_code(&build, "first.o", bytes, 1, &instrumented);
    change_records(bytes, &seed);
    load_code(&build, "second.o", bytes, 1, &instrumented);
    load_excerpt(&build, "third" EXCERPT_ENDING, bytes);
    free(bytes.data);
    count_at_random(&build, &seed);
    struct coverage coverage = merge_by_location(&build);
    name_files(&coverage, "/");
    /* Not find_readable_names, which starts a program. */
    for (size_t i = 0; i < coverage.file_count; i++)
        for (size_t j = 0; j < coverage.files[i].function_count; j++)
            list_add(&coverage.readable_names, "%s", coverage.files[i].functions[j].name);
    for (size_t i = 0; i < coverage.file_count; i++)
        coverage.files[i].readable_names = coverage.readable_names.items;
    if (coverage.file_count)
        check_and_write(&coverage);
    free_coverage(&coverage);
    free_build(&build);
    return 0;
}
