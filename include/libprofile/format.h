/* The raw profile format, versions 5 to 11, as C structs. Files are in native byte order. */
#ifndef LIBPROFILE_FORMAT_H
#define LIBPROFILE_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define LIBPROFILE_ASSERT(condition) static_assert(condition, #condition)
#else
#define LIBPROFILE_ASSERT(condition) _Static_assert(condition, #condition)
#endif

/* i386 gives uint64_t four bytes of alignment, but the compiler's records have eight. */
#ifndef LLVM_ALIGNAS
#define LLVM_ALIGNAS(bytes) __attribute__((aligned(bytes)))
#endif

#define LIBPROFILE_MAGIC_64 UINT64_C(0xff6c70726f667281)
#define LIBPROFILE_MAGIC_32 UINT64_C(0xff6c70726f665281)

#define LIBPROFILE_OLDEST_RAW_VERSION 5
#define LIBPROFILE_NEWEST_RAW_VERSION 11

/* The version word holds the number in its low half and these flags in its high half. */
#define LIBPROFILE_VARIANT_MASK UINT64_C(0xffffffff00000000)
#define LIBPROFILE_VARIANT_LOOP_ENTRIES (UINT64_C(1) << 55)
#define LIBPROFILE_VARIANT_IR (UINT64_C(1) << 56)
#define LIBPROFILE_VARIANT_CONTEXT_SENSITIVE (UINT64_C(1) << 57)
#define LIBPROFILE_VARIANT_ENTRY_BLOCK (UINT64_C(1) << 58)
#define LIBPROFILE_VARIANT_DEBUG_INFO (UINT64_C(1) << 59)
#define LIBPROFILE_VARIANT_BYTE_COUNTERS (UINT64_C(1) << 60)
#define LIBPROFILE_VARIANT_FUNCTION_ENTRY (UINT64_C(1) << 61)
#define LIBPROFILE_VARIANT_MEMORY (UINT64_C(1) << 62)
#define LIBPROFILE_VARIANT_TEMPORAL (UINT64_C(1) << 63)

enum libprofile_value_kind {
    LIBPROFILE_CALL_TARGETS,
    LIBPROFILE_COPY_SIZES,
    LIBPROFILE_VTABLES, /* from version 10 */
    LIBPROFILE_VALUE_KINDS
};

struct libprofile_header_v5 {
    LLVM_ALIGNAS(8) uint64_t magic;
    uint64_t version, record_count;
    uint64_t padding_before_counters, counter_count, padding_after_counters;
    uint64_t names_size, counters_delta, names_delta, last_value_kind;
};

/* No specimen of version 6 is known, so the place of binary_ids_size is inferred. */
struct libprofile_header_v6 {
    LLVM_ALIGNAS(8) uint64_t magic;
    uint64_t version, record_count;
    uint64_t padding_before_counters, counter_count, padding_after_counters;
    uint64_t names_size, counters_delta, names_delta, last_value_kind, binary_ids_size;
};

/* Also version 8. */
struct libprofile_header_v7 {
    LLVM_ALIGNAS(8) uint64_t magic;
    uint64_t version, binary_ids_size, record_count;
    uint64_t padding_before_counters, counter_count, padding_after_counters;
    uint64_t names_size, counters_delta, names_delta, last_value_kind;
};

struct libprofile_header_v9 {
    LLVM_ALIGNAS(8) uint64_t magic;
    uint64_t version, binary_ids_size, record_count;
    uint64_t padding_before_counters, counter_count, padding_after_counters;
    uint64_t bitmap_size, padding_after_bitmap;
    uint64_t names_size, counters_delta, bitmap_delta, names_delta, last_value_kind;
};

struct libprofile_header_v10 {
    LLVM_ALIGNAS(8) uint64_t magic;
    uint64_t version, binary_ids_size, record_count;
    uint64_t padding_before_counters, counter_count, padding_after_counters;
    uint64_t bitmap_size, padding_after_bitmap;
    uint64_t names_size, counters_delta, bitmap_delta, names_delta;
    uint64_t vtable_count, vtable_names_size, last_value_kind;
};

struct libprofile_header_v11 {
    LLVM_ALIGNAS(8) uint64_t magic;
    uint64_t version, binary_ids_size, record_count;
    uint64_t padding_before_counters, counter_count, padding_after_counters;
    uint64_t bitmap_size, padding_after_bitmap;
    uint64_t uniform_counter_count, padding_after_uniform_counters, uniform_counters_delta;
    uint64_t names_size, counters_delta, bitmap_delta, names_delta;
    uint64_t vtable_count, vtable_names_size, last_value_kind;
};

LIBPROFILE_ASSERT(sizeof(struct libprofile_header_v5) == 80);
LIBPROFILE_ASSERT(sizeof(struct libprofile_header_v6) == 88);
LIBPROFILE_ASSERT(sizeof(struct libprofile_header_v7) == 88);
LIBPROFILE_ASSERT(sizeof(struct libprofile_header_v9) == 112);
LIBPROFILE_ASSERT(sizeof(struct libprofile_header_v10) == 128);
LIBPROFILE_ASSERT(sizeof(struct libprofile_header_v11) == 152);

/* One record for each function, and one for each vtable, in both pointer widths. The version 5
 * record lasts until version 8. `counters` is an address up to version 7; after that it is, like
 * `bitmap`, an offset from the record itself. */
#define LIBPROFILE_DECLARE_RECORDS(bits)                                                           \
    struct libprofile_record##bits##_v5 {                                                          \
        LLVM_ALIGNAS(8) uint64_t name_hash;                                                        \
        uint64_t code_hash;                                                                        \
        uint##bits##_t counters, function, values;                                                 \
        uint32_t counter_count;                                                                    \
        uint16_t sites[2];                                                                         \
    };                                                                                             \
    struct libprofile_record##bits##_v9 {                                                          \
        LLVM_ALIGNAS(8) uint64_t name_hash;                                                        \
        uint64_t code_hash;                                                                        \
        uint##bits##_t counters, bitmap, function, values;                                         \
        uint32_t counter_count;                                                                    \
        uint16_t sites[2];                                                                         \
        uint32_t bitmap_size, padding;                                                             \
    };                                                                                             \
    struct libprofile_record##bits##_v10 {                                                         \
        LLVM_ALIGNAS(8) uint64_t name_hash;                                                        \
        uint64_t code_hash;                                                                        \
        uint##bits##_t counters, bitmap, function, values;                                         \
        uint32_t counter_count;                                                                    \
        uint16_t sites[3], padding;                                                                \
        uint32_t bitmap_size;                                                                      \
    };                                                                                             \
    struct libprofile_record##bits##_v11 {                                                         \
        LLVM_ALIGNAS(8) uint64_t name_hash;                                                        \
        uint64_t code_hash;                                                                        \
        uint##bits##_t counters, uniform_counters, bitmap, function, values;                       \
        uint32_t counter_count;                                                                    \
        uint16_t sites[3], wave_size;                                                              \
        uint32_t bitmap_size;                                                                      \
    };                                                                                             \
    struct libprofile_vtable##bits {                                                               \
        LLVM_ALIGNAS(8) uint64_t name_hash;                                                        \
        uint##bits##_t address;                                                                    \
        uint32_t size;                                                                             \
    }

LIBPROFILE_DECLARE_RECORDS(32);
LIBPROFILE_DECLARE_RECORDS(64);

#define LIBPROFILE_ASSERT_RECORD(type, size, function_at, values_at, counter_count_at, sites_at)   \
    LIBPROFILE_ASSERT(sizeof(struct type) == (size) && offsetof(struct type, counters) == 16 &&    \
                      offsetof(struct type, function) == (function_at) &&                          \
                      offsetof(struct type, values) == (values_at) &&                              \
                      offsetof(struct type, counter_count) == (counter_count_at) &&                \
                      offsetof(struct type, sites) == (sites_at))
#define LIBPROFILE_ASSERT_BITMAP(type, bitmap_at, size_at)                                         \
    LIBPROFILE_ASSERT(offsetof(struct type, bitmap) == (bitmap_at) &&                              \
                      offsetof(struct type, bitmap_size) == (size_at))

LIBPROFILE_ASSERT_RECORD(libprofile_record64_v5, 48, 24, 32, 40, 44);
LIBPROFILE_ASSERT_RECORD(libprofile_record32_v5, 40, 20, 24, 28, 32);
LIBPROFILE_ASSERT_RECORD(libprofile_record64_v9, 64, 32, 40, 48, 52);
LIBPROFILE_ASSERT_RECORD(libprofile_record32_v9, 48, 24, 28, 32, 36);
LIBPROFILE_ASSERT_RECORD(libprofile_record64_v10, 64, 32, 40, 48, 52);
LIBPROFILE_ASSERT_RECORD(libprofile_record32_v10, 48, 24, 28, 32, 36);
LIBPROFILE_ASSERT_RECORD(libprofile_record64_v11, 72, 40, 48, 56, 60);
LIBPROFILE_ASSERT_RECORD(libprofile_record32_v11, 56, 28, 32, 36, 40);
LIBPROFILE_ASSERT_BITMAP(libprofile_record64_v9, 24, 56);
LIBPROFILE_ASSERT_BITMAP(libprofile_record32_v9, 20, 40);
LIBPROFILE_ASSERT_BITMAP(libprofile_record64_v10, 24, 60);
LIBPROFILE_ASSERT_BITMAP(libprofile_record32_v10, 20, 44);
LIBPROFILE_ASSERT_BITMAP(libprofile_record64_v11, 32, 68);
LIBPROFILE_ASSERT_BITMAP(libprofile_record32_v11, 24, 48);
LIBPROFILE_ASSERT(sizeof(struct libprofile_vtable64) == 24);
LIBPROFILE_ASSERT(sizeof(struct libprofile_vtable32) == 16);

#endif
