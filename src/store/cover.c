#include "store/cover.h"

/* Readers before LLVM 16 fail on a later profile with no records. Their cover has one function
 * that never ran: the sizes of a names section, a name, and the first half of its MD5. */
static const char cover_names[] = "\x15\0libprofile.unfinished";
#define COVER_NAME_HASH UINT64_C(0x0560AD5304AE9701)

bool prf_is_cover(const struct prf_profile *profile)
{
    if (profile->records.count == 1)
        return prf_record_at(&profile->records, 0).name_hash == COVER_NAME_HASH;
    return !profile->records.count && !profile->layout.part[PRF_COUNTERS].size;
}

void prf_make_cover(struct prf_cover *cover, const struct prf_draft *draft)
{
    const struct prf_format *const format = draft->format;
    struct prf_layout *const layout = &cover->layout;
    prf_layout_init(layout, format, draft->module->variant);
    if (format->skips_empty_profiles || draft->start == 0) {
        cover->size = format->header_size;
        cover->stretch_at = format->field_at[PRF_PADDING_AFTER_COUNTERS];
        cover->stretch_size = sizeof(uint64_t);
        prf_store_u64(cover->stretched, draft->size - cover->size);
        prf_layout_encode(layout, cover->bytes);
        return;
    }
    /* Padding would lie before the name. A value block comes last, and can have slack. */
    const struct prf_record record = {
        .name_hash = COVER_NAME_HASH, .counter_count = 1, .sites = {1}};
    layout->field[PRF_RECORD_COUNT] = 1;
    layout->field[PRF_COUNTER_COUNT] = record.counter_count;
    layout->field[PRF_NAMES_SIZE] = sizeof cover_names - 1;
    prf_layout_pad(layout, 8, 0);
    prf_layout_encode(layout, cover->bytes);
    prf_record_encode(&(struct prf_records){.format = format}, 0, &record,
                      cover->bytes + layout->part[PRF_RECORDS].at);
    prf_copy(cover->bytes + layout->part[PRF_NAMES].at, cover_names, sizeof cover_names - 1);
    const uint32_t block[] = {PRF_BLOCK_HEADER_SIZE + (uint32_t)prf_kind_prefix_size(1), 1,
                              LIBPROFILE_CALL_TARGETS, 1};
    prf_copy(cover->bytes + layout->values_at, block, sizeof block);
    cover->size = layout->values_at + block[0];
    cover->stretch_at = layout->values_at;
    cover->stretch_size = sizeof(uint32_t);
    prf_store_u32(cover->stretched, (uint32_t)(draft->size - layout->values_at));
}
