/* What the bytes of each raw version mean. */
#ifndef PRF_FORMAT_H
#define PRF_FORMAT_H

#include "support/support.h"

#include <libprofile/format.h>

#if UINTPTR_MAX == UINT64_MAX
#define PRF_MAGIC LIBPROFILE_MAGIC_64
#define PRF_RECORD_TYPE(version) struct libprofile_record64_v##version
typedef struct libprofile_vtable64 prf_vtable;
#else
#define PRF_MAGIC LIBPROFILE_MAGIC_32
#define PRF_RECORD_TYPE(version) struct libprofile_record32_v##version
typedef struct libprofile_vtable32 prf_vtable;
#endif

/* Every header field of any version. */
enum prf_field {
    PRF_MAGIC_WORD,
    PRF_VERSION_WORD,
    PRF_IDS_SIZE,
    PRF_RECORD_COUNT,
    PRF_PADDING_BEFORE_COUNTERS,
    PRF_COUNTER_COUNT,
    PRF_PADDING_AFTER_COUNTERS,
    PRF_BITMAP_SIZE,
    PRF_PADDING_AFTER_BITMAP,
    PRF_UNIFORM_COUNT,
    PRF_PADDING_AFTER_UNIFORM,
    PRF_UNIFORM_DELTA,
    PRF_NAMES_SIZE,
    PRF_COUNTERS_DELTA,
    PRF_BITMAP_DELTA,
    PRF_NAMES_DELTA,
    PRF_VTABLE_COUNT,
    PRF_VTABLE_NAMES_SIZE,
    PRF_LAST_VALUE_KIND,
    PRF_FIELDS
};

enum {
    PRF_MAX_HEADER_SIZE = sizeof(struct libprofile_header_v11),
    PRF_MAX_RECORD_SIZE = sizeof(PRF_RECORD_TYPE(11)),
    PRF_RECORD_CODE_HASH = offsetof(PRF_RECORD_TYPE(5), code_hash),
    PRF_RECORD_COUNTERS = offsetof(PRF_RECORD_TYPE(5), counters)
};

/* Offsets are in bytes. Zero means that the version has no such field. */
struct prf_format {
    uint8_t version;
    uint8_t first_llvm; /* the first release to write it; zero if none did */
    uint8_t header_size;
    uint8_t field_at[PRF_FIELDS];
    struct {
        uint8_t size, value_kinds;
        uint8_t function, values, counter_count, sites, bitmap, bitmap_size, padding;
    } record;
    bool relative_counters;
    bool signs_version, signs_magic; /* which header words enter the %m signature */
    bool skips_empty_profiles;       /* its readers accept an appended profile with no records */
    uint64_t variants;               /* the flags that its readers know */
};

/* NULL for a version that we do not know. */
const struct prf_format *prf_format_of(uint32_t version);

/* The format that an LLVM release writes; NULL for one older than any that we know. */
const struct prf_format *prf_format_of_llvm(uint32_t major);

/* Rounds up, as a linker may drop the last record's tail padding. */
static inline size_t prf_record_count(const struct prf_format *format, size_t section_size)
{
    return (section_size + format->record.size - 1) / format->record.size;
}

static inline bool prf_has_field(const struct prf_format *format, enum prf_field field)
{
    return field == PRF_MAGIC_WORD || format->field_at[field];
}

static inline size_t prf_counter_size(uint64_t variant)
{
    return variant & LIBPROFILE_VARIANT_BYTE_COUNTERS ? 1 : 8;
}

/* In COFF the counter section starts with a one-byte marker, and a profile holds all that follows
 * it. So 7 bytes of padding precede the first counter, and the header counts one counter more. */
enum { PRF_COFF_PADDING = 7 };

#ifdef _WIN32
enum {
    PRF_OWN_COFF_PADDING = PRF_COFF_PADDING,
    PRF_LINKER_PADS = 1,    /* there may be zeros between the objects' parts of a section */
    PRF_SIGNS_NODE_POOL = 0 /* whether stock's spare value nodes count in its %m */
};
/* A record's offsets have 32 bits, and are not extended by their sign. */
#define PRF_OFFSET_MASK UINT32_MAX
#else
enum { PRF_OWN_COFF_PADDING = 0, PRF_LINKER_PADS = 0, PRF_SIGNS_NODE_POOL = 1 };
#define PRF_OFFSET_MASK UINTPTR_MAX
#endif

/* The parts of a profile, in file order. */
enum prf_part {
    PRF_IDS,
    PRF_RECORDS,
    PRF_COUNTERS,
    PRF_BITMAP,
    PRF_UNIFORM_COUNTERS,
    PRF_NAMES,
    PRF_VTABLES,
    PRF_VTABLE_NAMES,
    PRF_PARTS
};

/* A header's fields, and where they put each part. No other code works out a file offset. */
struct prf_layout {
    const struct prf_format *format;
    uint64_t field[PRF_FIELDS]; /* zero where the format lacks the field */
    struct {
        size_t at, size;
    } part[PRF_PARTS];
    size_t values_at;     /* value data comes last, and the header does not give its size */
    uint8_t coff_padding; /* PRF_COFF_PADDING or zero. In `field`, but not in `part` */
};

/* Starts the header of a profile that holds nothing. */
void prf_layout_init(struct prf_layout *layout, const struct prf_format *format, uint64_t variant);

/* Sets the number of counters, and the COFF padding if this target has it. */
void prf_layout_count(struct prf_layout *layout, uint64_t counters);

/* Places the parts as the fields say. False if they would reach past `limit`. */
bool prf_layout_place(struct prf_layout *layout, size_t limit);

/* Chooses the padding that gives counters and bitmap `unit`-aligned room of their own, in a
 * profile that starts `start` bytes into its file, and places the parts. */
void prf_layout_pad(struct prf_layout *layout, size_t unit, size_t start);

/* The padding field that, when raised, moves the names and all that follows them. */
enum prf_field prf_layout_padding_before_names(const struct prf_layout *layout);

void prf_layout_encode(const struct prf_layout *layout, uint8_t *header);
void prf_layout_decode(struct prf_layout *layout, const struct prf_format *format,
                       const uint8_t *header);

static inline uint64_t prf_layout_variant(const struct prf_layout *layout)
{
    return layout->field[PRF_VERSION_WORD] & LIBPROFILE_VARIANT_MASK;
}

/* Unpacks a zlib stream. False unless it is valid and gives exactly `plain.size` bytes. */
bool prf_inflate(struct prf_span packed, struct prf_span plain);

/* How a record refers to its function's name: the first 8 bytes of the MD5, little-endian. */
uint64_t prf_name_hash(struct prf_span name);

#endif
