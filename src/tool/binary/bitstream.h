/* The container of LLVM's bitcode: nested blocks of records, each a code and some numbers, which
 * abbreviations pack into few bits. It may be damaged. */
#ifndef PRF_TOOL_BINARY_BITSTREAM_H
#define PRF_TOOL_BINARY_BITSTREAM_H

#include "tool/common/support.h"

/* After a fault, every block is at its end. So one check, after all reads, is enough. */
struct bitstream {
    struct prf_span bytes;
    uint64_t at; /* in bits */
    bool failed;
    struct abbreviations {
        struct abbreviation *each;
        size_t count;
    } shared; /* those that are given to later blocks, by their ids */
};

/* All zeros is the outermost level. */
struct block {
    uint64_t id, end;
    uint32_t width; /* of the number that starts each entry */
    struct abbreviations abbreviations;
};

/* All zeros before its first use. Free `operands` after its last. */
struct entry {
    bool is_block;
    struct block block; /* give it to enter_block or to skip_block */
    uint64_t code;
    uint64_t *operands; /* without a blob, which is passed over */
    size_t count, capacity;
};

/* Takes the next record or inner block. False at the end of `block`, which is then freed. */
bool take_entry(struct bitstream *stream, struct block *block, struct entry *entry);

/* Returns the block, to be read to its end. */
struct block enter_block(const struct bitstream *stream, const struct entry *entry);
void skip_block(struct bitstream *stream, const struct entry *entry);

/* Reads the block that has the abbreviations of other blocks. */
enum { BLOCK_INFO = 0 };
void read_block_info(struct bitstream *stream, struct entry *entry);

void free_bitstream(struct bitstream *stream);

#endif
