/* The sections that concern coverage, in a file of any object format. The file may be damaged. */
#ifndef PRF_TOOL_BINARY_BINARY_H
#define PRF_TOOL_BINARY_BINARY_H

#include "tool/common/support.h"

enum section_kind { FILE_LISTS, FUNCTION_RECORDS, FUNCTION_NAMES, SECTION_KINDS };

/* All of it points into the file, or into `laid_out`. */
struct binary {
    const char *format; /* its name, for users; NULL if the file is no binary */
    bool elf, bitcode, damaged, big_endian;
    bool linked;     /* an executable or a shared library */
    bool debug_only; /* split debug information, whose sections only look like its program's */
    bool has_counters;
    bool is_rust_macro; /* a procedural one, which rustc loads */
    struct prf_span build_id;
    struct prf_span compilers; /* ELF's .comment */
    struct {
        struct prf_span *each; /* an object has several of one name */
        size_t count;
    } sections[SECTION_KINDS];
    struct buffer laid_out[SECTION_KINDS]; /* the sections of bitcode */
};

/* Whether a file that starts so may be a binary, an object or an archive. */
bool has_code_magic(struct prf_span start);

struct binary read_binary(struct prf_span bytes);
void free_binary(struct binary *binary);

static inline bool has_mapping(const struct binary *binary)
{
    return binary->sections[FILE_LISTS].count != 0;
}

/* Static libraries, Rust's among them, and universal Mach-O files. */

bool is_archive(struct prf_span start);

/* Adds the contents of each member to an array. False if the archive is damaged. */
bool list_members(struct prf_span bytes, struct prf_span **members, size_t *count);

#endif
