/* The layouts and numbers that released modules and processes rely on, for 64-bit targets. They may
 * be added to, and never changed. */
#include "unit.h"

#include "file/lock.h"
#include "gcov/gcov.h"
#include "os/anchor.h"
#include "output/client.h"
#include "store/seal.h"

#define FIELD(type, name, at, size)                                                                \
    {#type "." #name, offsetof(struct type, name), at,                                             \
     sizeof(__typeof__(((struct type *)0)->name)), size}

static const struct {
    const char *name;
    size_t at, released_at, size, released_size;
} fields[] = {
    FIELD(prf_binary, heads_offset, 0, 4),
    FIELD(prf_binary, records, 8, 16),
    FIELD(prf_binary, counters, 24, 16),
    FIELD(prf_binary, bitmap, 40, 16),
    FIELD(prf_binary, names, 56, 16),
    FIELD(prf_binary, nodes, 72, 16),
    FIELD(prf_binary, vtables, 88, 16),
    FIELD(prf_binary, vtable_names, 104, 16),
    FIELD(prf_binary, fences, 120, 8),
    FIELD(prf_binary, node_pool, 128, 8),
    FIELD(prf_binary, image, 136, 8),
    FIELD(prf_binary, version_word, 144, 8),
    FIELD(prf_binary, llvm_major, 152, 8),
    FIELD(prf_binary, state, 160, 8),
    FIELD(prf_fence, gap, 0, 16),
    FIELD(prf_fence, follows, 16, 16),
    FIELD(prf_client, binary, 0, 8),
    FIELD(prf_client, anchor, 8, 8),
    FIELD(prf_client, file_name, 16, 8),
    FIELD(prf_client, default_options, 24, 8),
    FIELD(prf_client, bias, 32, 16),
    FIELD(prf_gcov_client, anchor, 0, 8),
    FIELD(prf_gcov_client, state, 8, 8),
    FIELD(prf_node, value, 0, 8),
    FIELD(prf_node, count, 8, 8),
    FIELD(prf_index, multiplier, 0, 4),
    FIELD(prf_index, shift, 4, 4),
    FIELD(prf_member, next, 0, 8),
    FIELD(prf_member, act, 8, 8),
    FIELD(prf_member, anchor, 16, 8),
    FIELD(prf_member, on_signal, 24, 8),
    FIELD(prf_member, signal, 32, 4),
    FIELD(prf_mutex, process, 0, 4),
    FIELD(prf_mutex, native, 8, 64),
    FIELD(prf_process, mutex, 0, 72),
    FIELD(prf_process, members, 72, 8),
    FIELD(prf_process, program_options, 80, 8),
    FIELD(prf_process, displaced_handler, 88, 8),
    FIELD(prf_process, options_announced, 96, 1),
    FIELD(prf_seal, modified, 0, 8),
    FIELD(prf_seal, size, 8, 8),
    FIELD(prf_seal, profile_at, 16, 8),
    FIELD(prf_seal, uses, 24, 4),
    FIELD(prf_seal, build_id, 28, 20),
};

TEST(fields_are_where_they_were_released)
{
    for (size_t i = 0; i < PRF_LENGTH(fields); i++)
        if (fields[i].at != fields[i].released_at || fields[i].size != fields[i].released_size)
            fail_msg("%s has moved", fields[i].name);
    assert_int_equal(offsetof(struct prf_index, slots), 16);
    assert_int_equal(sizeof(struct prf_seal), 48);
    /* 1.0 left zeros here, within its own struct. */
    assert_in_range(offsetof(struct prf_process, has_commons), 97, 103);
    assert_in_range(offsetof(struct prf_process, contended), 98, 103);
}

TEST(numbers_mean_what_they_did)
{
    const int actions[] = {PRF_WRITE,    PRF_DUMP,       PRF_RESET,      PRF_RENAME,
                           PRF_FORKED,   PRF_GCOV_WRITE, PRF_GCOV_RESET, PRF_CHECKPOINT,
                           PRF_IDENTIFY, PRF_UNLOADING};
    const int facts[] = {PRF_FACT_VERSION_WORD, PRF_FACT_RECORD_SIZE, PRF_FACT_FUNCTION_OFFSET,
                         PRF_FACT_SITES_OFFSET, PRF_FACT_IDS_SIZE};
    const int locks[] = {PRF_WRITER_LOCK, PRF_PRESENCE_LOCK, PRF_SLOT_LOCKS};
    for (size_t i = 0; i < PRF_LENGTH(actions); i++)
        assert_int_equal(actions[i], i);
    for (size_t i = 0; i < PRF_LENGTH(facts); i++)
        assert_int_equal(facts[i], i);
    for (size_t i = 0; i < PRF_LENGTH(locks); i++)
        assert_int_equal(locks[i], i);
    assert_int_equal(PRF_STATE_WORDS, 256);
    assert_int_equal(PRF_INDEX_TAG, 1);
    assert_int_equal(PRF_ANCHOR_NOTE_TYPE, 1);
    assert_string_equal(PRF_ANCHOR_NOTE_OWNER, "libprof");
}

TEST(only_mandatory_locks_move_and_then_past_any_data)
{
    struct prf_opened usual = {.knows_habits = true};
    struct prf_opened mandatory = {.knows_habits = true, .habits = PRF_LOCKS_BAR_WRITES};
    assert_int_equal(prf_lock_place(&usual, PRF_PRESENCE_LOCK), 1);
    assert_int_equal(prf_lock_place(&usual, PRF_SLOT_LOCKS + 4096), 4098);
    assert_int_equal(prf_lock_place(&mandatory, PRF_WRITER_LOCK), 0);
    assert_int_equal(prf_lock_place(&mandatory, PRF_PRESENCE_LOCK), (UINT64_C(1) << 62) + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(fields_are_where_they_were_released),
        CASE(numbers_mean_what_they_did),
        CASE(only_mandatory_locks_move_and_then_past_any_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
