/* Hashes of names, and names sections that hold only some of a module's. */
#include "unit.h"

#include "format/format.h"
#include "profile/profile.h"

static struct prf_span span_of(const char *text)
{
    return (struct prf_span){(uint8_t *)(uintptr_t)text, strlen(text)};
}

TEST(digests_are_those_of_the_standard)
{
    assert_int_equal(prf_name_hash(span_of("")), __builtin_bswap64(0xD41D8CD98F00B204));
    assert_int_equal(prf_name_hash(span_of("abc")), __builtin_bswap64(0x900150983CD24FB0));
    assert_int_equal(prf_name_hash(span_of("message digest")),
                     __builtin_bswap64(0xF96B697D7CB7938D));
}

/* For so many letters "a", from Python's hashlib. */
TEST(and_so_around_the_end_of_a_block)
{
    static const struct {
        size_t size;
        uint64_t hash;
    } known[] = {
        {55, UINT64_C(0x22A1F9DFB67217EF)},  {56, UINT64_C(0xB028F803C78A0C3B)},
        {63, UINT64_C(0x18D65391F32165B0)},  {64, UINT64_C(0x4971B580D4424801)},
        {65, UINT64_C(0x956A2E0D5EA443C7)},  {119, UINT64_C(0x8CA2D62E73D07B8A)},
        {120, UINT64_C(0x44AC4CADCCC0615F)}, {1000, UINT64_C(0x665BAEC9DC45BECA)},
    };
    for (size_t i = 0; i < PRF_LENGTH(known); i++) {
        const struct prf_span text = new_zeros(known[i].size);
        prf_fill(text.data, 'a', text.size);
        assert_int_equal(prf_name_hash(text), known[i].hash);
        free(text.data);
    }
}

/* Two plain names, padding, and "work" and "main" as zlib packs them. */
static uint8_t stored[] = "\x07\0one\1two\0\0\x09\x11x\xDA+\xCF/\xCA"
                          "f\xCCM\xCC\xCC\3\0\x11l\3j";
static const struct prf_module module = {.names = {stored, sizeof stored - 1}};

static bool is_found(struct prf_names *names, const struct prf_module *in, const char *name)
{
    return prf_span_equal(prf_name_of(names, in, prf_name_hash(span_of(name))), span_of(name));
}

TEST(names_are_found_in_plain_and_packed_pieces)
{
    struct prf_names names = {0};
    assert_true(is_found(&names, &module, "one") && is_found(&names, &module, "two"));
    assert_true(is_found(&names, &module, "work") && is_found(&names, &module, "main"));
    assert_false(is_found(&names, &module, "three"));
    prf_names_free(&names);
    assert_int_equal(host_allocations(), 0);
}

TEST(a_cut_or_no_memory_only_loses_names)
{
    struct prf_names names = {0};
    for (size_t size = 0; size < module.names.size; size++) {
        const struct prf_module cut = {.names = new_copy(stored, size)};
        assert_int_equal(is_found(&names, &cut, "two"), size >= 9);
        assert_false(is_found(&names, &cut, "main"));
        prf_names_free(&names);
        free(cut.names.data);
    }
    host_is_out_of_memory = true;
    assert_false(is_found(&names, &module, "one"));
}

TEST(a_section_that_we_build_reads_back_at_any_size)
{
    struct prf_list section = {0};
    assert_true(prf_section_add_name(&section, span_of("first")));
    for (size_t count = 0; count < 4000; count++) {
        assert_true(prf_section_add_name(&section, span_of("next")));
        struct prf_span rest = prf_section_end(&section);
        struct prf_name_piece piece;
        assert_true(prf_take_names(&rest, &piece));
        assert_int_equal(piece.plain_size, 10 + 5 * count);
        assert_true(!rest.size && !piece.compressed);
        assert_memory_equal(piece.stored.data, "first\1next", 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(digests_are_those_of_the_standard),
        CASE(and_so_around_the_end_of_a_block),
        CASE(names_are_found_in_plain_and_packed_pieces),
        CASE(a_cut_or_no_memory_only_loses_names),
        CASE(a_section_that_we_build_reads_back_at_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
