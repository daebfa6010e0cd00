/* Putting the counts of hand-built modules in a file. */
#include "specimen.h"
#include "unit.h"

#include "file/file.h"
#include "store/private.h"
#include "store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 512 };

static _Alignas(16) uint8_t space[76 * 1024];
static const struct prf_span scratch = {space, sizeof space};
static struct prf_opened opened;
static struct prf_placement placement;
static struct counts expected;
static uint64_t seed;

static struct specimen *start(struct shape shape)
{
    if (opened.file.descriptor)
        close(opened.file.descriptor);
    opened = (struct prf_opened){.file.descriptor = memfd_create("profile", 0)};
    expected = (struct counts){0};
    seed = 1;
    return specimen_new(shape);
}

static struct prf_request usual(void)
{
    return (struct prf_request){
        .last_written_at = PRF_NOWHERE, .slot_at = PRF_NOWHERE, .may_map = true};
}

/* One more run of the specimen. Its counts are expected if they are stored. */
static struct prf_outcome store_run(struct specimen *specimen, struct prf_request request)
{
    struct prf_value_list value_list;
    struct counts after = expected;
    specimen_restart(specimen);
    specimen_call(specimen, 0, &seed, &after);
    specimen_run(specimen, &seed, &after);
    request.module = module_of(specimen);
    request.format = request.format ? request.format : request.module->records.format;
    request.counts =
        (struct prf_counts){{request.module->array[0], request.module->array[1]}, &value_list};
    request.scratch = scratch;
    request.page_size = PAGE;
    assert_true(prf_value_list_take(&value_list, request.module, request.format));
    assert_int_equal(prf_os_file_info(&opened.file, &opened.info), 0);
    const struct prf_outcome outcome = prf_store(&opened, &request, &placement);
    assert_int_equal(prf_os_file_info(&opened.file, &opened.info), 0);
    prf_value_list_free(&value_list);
    if (outcome.verdict == PRF_STORED)
        expected = after;
    return outcome;
}

static void must_store(struct specimen *specimen, struct prf_request request)
{
    const struct prf_outcome outcome = store_run(specimen, request);
    assert_true(outcome.verdict == PRF_STORED && !outcome.error);
}

static struct prf_span contents(void)
{
    const struct prf_span file = new_zeros((size_t)opened.info.size);
    assert_int_equal(pread(opened.file.descriptor, file.data, file.size, 0), file.size);
    return file;
}

/* The file must hold just what is expected. Frees the specimen, and gives the number of profiles.
 */
static size_t finish(struct specimen *specimen)
{
    const struct prf_span file = contents();
    struct counts found = {0};
    size_t profiles = 0;
    for (size_t at = 0; at < file.size;) {
        profiles += file.data[at] != 0;
        at += file.data[at] ? read_profile(specimen, prf_span_from(file, at), &found) : 8;
    }
    assert_true(same_counts(&found, &expected));
    free(file.data);
    specimen_free(specimen);
    return profiles;
}

TEST(runs_add_up_in_one_profile_in_every_version_mapped_or_not)
{
    for (uint32_t round = 0; round < 14; round++) {
        struct specimen *const specimen = start(full_shape(5 + round / 2 + (round / 2 == 1)));
        struct prf_request request = usual();
        request.may_map = round % 2;
        request.pool = true;
        for (size_t run = 0; run < 10; run++) {
            must_store(specimen, request);
            assert_int_equal(placement.appended, run == 0);
        }
        assert_int_equal(finish(specimen), 1);
        host_release_all();
    }
}

static void assert_refused(struct specimen *specimen, struct prf_request request,
                           enum prf_reason reason)
{
    assert_int_equal(prf_os_file_info(&opened.file, &opened.info), 0);
    const struct prf_span before = contents();
    const struct prf_outcome outcome = store_run(specimen, request);
    const struct prf_span after = contents();
    assert_true(outcome.verdict == PRF_ELSEWHERE && outcome.reason == reason);
    assert_true(prf_span_equal(before, after));
    free(before.data);
    free(after.data);
}

TEST(a_refusal_says_why_and_changes_nothing)
{
    struct specimen *const specimen = start(full_shape(10));
    struct shape other_shape = full_shape(10);
    other_shape.functions--;
    struct specimen *const other = specimen_new(other_shape);
    struct prf_request request = usual();
    must_store(specimen, request);
    request.one_module = true;
    assert_refused(other, request, PRF_OTHER_MODULE);
    request.format = prf_format_of(11);
    assert_refused(specimen, request, PRF_OTHER_VERSION);
    assert_int_equal(ftruncate(opened.file.descriptor, 200), 0);
    assert_refused(specimen, usual(), PRF_FILE_DAMAGED);
    specimen_free(other);
    specimen_free(specimen);
}

TEST(a_slot_that_is_locked_or_ours_is_left_alone)
{
    struct specimen *const specimen =
        start((struct shape){.version = 10, .functions = 4, .seed = 1});
    struct prf_request claim = usual();
    claim.claim = true;
    must_store(specimen, claim);
    assert_int_equal(placement.array_at[PRF_COUNTER_ARRAY] % PAGE, 0);
    must_store(specimen, claim);
    assert_int_equal(placement.at, 0);

    char path[32];
    struct prf_file owner;
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", opened.file.descriptor);
    assert_int_equal(prf_os_open(path, PRF_OPEN_EXISTING, &owner).error, 0);
    assert_int_equal(prf_os_lock(&owner, PRF_SLOT_LOCKS, PRF_EXCLUSIVE, false), PRF_TAKEN);
    must_store(specimen, claim);
    assert_true(placement.appended);
    claim.slot_at = placement.at;
    must_store(specimen, claim);
    assert_true(placement.appended);
    prf_os_close(&owner);

    const struct prf_span file = contents();
    assert_true(prf_may_have_slot(file, PAGE) && !prf_may_have_slot(file, 1 << 16));
    free(file.data);
    assert_int_equal(finish(specimen), 3);
}

TEST(what_a_killed_writer_left_is_cut_off)
{
    struct specimen *const specimen = start(full_shape(10));
    struct prf_layout placeholder;
    uint8_t bytes[1024];
    prf_fill(bytes, 0xEE, sizeof bytes);
    prf_layout_init(&placeholder, prf_format_of(10), IR);
    placeholder.field[PRF_PADDING_AFTER_COUNTERS] = sizeof bytes - placeholder.format->header_size;
    prf_layout_encode(&placeholder, bytes);
    assert_int_equal(prf_os_write(&opened.file, 0, bytes, sizeof bytes), 0);
    must_store(specimen, usual());
    assert_int_equal(placement.at, 0);
    assert_int_equal(finish(specimen), 1);
}

TEST(without_locks_only_the_last_written_profile_is_added_to)
{
    struct specimen *const specimen =
        start((struct shape){.version = 10, .functions = 4, .seed = 1});
    struct prf_request request = usual();
    request.unlocked = true;
    for (size_t run = 0; run < 3; run++) {
        must_store(specimen, request);
        assert_int_equal(fcntl(opened.file.descriptor, F_SETFL, 0), 0);
        assert_int_equal(placement.appended, run < 2);
        request.last_written_at = run ? placement.at : PRF_NOWHERE;
    }
    assert_int_equal(finish(specimen), 2);
}

TEST(a_receipt_stands_until_the_file_is_emptied_or_has_another_module_there)
{
    struct specimen *const specimen = start(full_shape(10));
    struct shape other_shape = full_shape(10);
    other_shape.seed++;
    struct specimen *const other = specimen_new(other_shape);
    must_store(specimen, usual());
    const uint64_t fingerprint = placement.fingerprint;
    assert_true(prf_is_still_there(&opened, 0, fingerprint, scratch));
    assert_int_equal(ftruncate(opened.file.descriptor, 0), 0);
    opened.info.size = 0;
    assert_false(prf_is_still_there(&opened, 0, fingerprint, scratch));
    must_store(other, usual());
    assert_false(prf_is_still_there(&opened, 0, fingerprint, scratch));
    specimen_free(other);
    specimen_free(specimen);
}

TEST(a_huge_counter_in_a_pool_is_capped)
{
    for (uint32_t just_checked = 0; just_checked < 2; just_checked++) {
        struct shape shape = full_shape(10);
        shape.sites = !just_checked;
        struct specimen *const specimen = start(shape);
        struct prf_request request = usual();
        request.pool = true;
        must_store(specimen, request);
        uint64_t count = UINT64_C(1) << 60;
        assert_int_equal(prf_os_write(&opened.file, placement.array_at[0], &count, sizeof count),
                         0);
        request.just_checked = just_checked;
        request.last_written_at = 0;
        must_store(specimen, request);
        assert_true(placement.capped);
        expected.of[0].counters[0] = UINT64_C(1) << 55;
        assert_int_equal(finish(specimen), 1);
    }
}

TEST(a_trusted_profile_takes_counters_without_a_view_and_a_slot_does_not)
{
    for (uint64_t round = 0; round < 60; round++) {
        struct shape shape = random_shape(&(uint64_t){round + 1});
        shape.sites = shape.vtables = false;
        shape.functions += !shape.functions;
        struct specimen *const specimen = start(shape);
        struct prf_request request = usual();
        const bool slot = request.claim = round % 3 == 0;
        must_store(specimen, request);
        const uint64_t fingerprint = placement.fingerprint;
        request = (struct prf_request){
            .last_written_at = 0, .slot_at = PRF_NOWHERE, .just_checked = true};
        must_store(specimen, request);
        assert_int_equal(placement.copied, slot);
        assert_int_equal(placement.fingerprint, fingerprint);
        assert_int_equal(finish(specimen), 1);
    }
}

TEST(a_hint_is_followed_only_to_a_profile)
{
    struct specimen *const specimen =
        start((struct shape){.version = 10, .functions = 4, .seed = 1});
    struct prf_request request = usual();
    request.append_only = true;
    for (size_t run = 0; run < 20; run++)
        must_store(specimen, request);
    const size_t last = placement.at, size = (size_t)opened.info.size;
    const size_t hints[] = {last, last + 8, size, size + 8};
    request = usual();
    for (size_t i = 0; i < PRF_LENGTH(hints); i++) {
        request.search_from = hints[i];
        must_store(specimen, request);
        assert_int_equal(placement.at, i ? 0 : last);
    }
    assert_int_equal(finish(specimen), 20);
}

TEST(with_no_memory_a_file_may_have_a_slot_and_still_takes_a_run)
{
    struct specimen *const specimen =
        start((struct shape){.version = 10, .functions = 4, .seed = 1});
    struct prf_request request = usual();
    request.append_only = true;
    for (size_t run = 0; run < 4; run++)
        must_store(specimen, request);
    request = (struct prf_request){
        .last_written_at = PRF_NOWHERE, .slot_at = PRF_NOWHERE, .search_from = placement.at};
    struct prf_view view;
    host_is_out_of_memory = true;
    assert_int_equal(prf_view_open(&view, &opened, false), 0);
    assert_true(prf_may_have_slot(view.bytes, PAGE));
    must_store(specimen, request);
    host_is_out_of_memory = false;
    assert_int_equal(finish(specimen), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(runs_add_up_in_one_profile_in_every_version_mapped_or_not),
        CASE(a_refusal_says_why_and_changes_nothing),
        CASE(a_slot_that_is_locked_or_ours_is_left_alone),
        CASE(what_a_killed_writer_left_is_cut_off),
        CASE(without_locks_only_the_last_written_profile_is_added_to),
        CASE(a_receipt_stands_until_the_file_is_emptied_or_has_another_module_there),
        CASE(a_huge_counter_in_a_pool_is_capped),
        CASE(a_trusted_profile_takes_counters_without_a_view_and_a_slot_does_not),
        CASE(a_hint_is_followed_only_to_a_profile),
        CASE(with_no_memory_a_file_may_have_a_slot_and_still_takes_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
