/* Where each part of a profile lies. No other code works out a file offset. */
#ifndef PRF_FORMAT_LAYOUT_H
#define PRF_FORMAT_LAYOUT_H

#include "format/format.h"
#include "format/target.h"

/* In file order. */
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

struct prf_layout {
    const struct prf_format *format;
    uint64_t field[PRF_FIELDS]; /* zero where the format lacks the field */
    struct {
        size_t at, size;
    } part[PRF_PARTS];
    size_t values_at; /* value data comes last, and the header does not give its size */
    uint8_t skew;     /* see target.h. The fields include it, and the counters' part does not */
};

/* Starts the header of a profile that holds nothing. */
void prf_layout_init(struct prf_layout *layout, const struct prf_format *format, uint64_t variant);

/* Sets the number of counters, and the skew that they get on this target. */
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

#endif
