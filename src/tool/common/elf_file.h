/* Reading an ELF file of any class and byte order, which may be damaged. */
#ifndef PRF_TOOL_COMMON_ELF_FILE_H
#define PRF_TOOL_COMMON_ELF_FILE_H

#include "tool/common/support.h"

struct elf_table {
    uint8_t *first;
    size_t count, step;
};

struct elf {
    struct prf_span bytes;
    bool wide, big_endian;
    uint16_t type, machine;
    struct elf_table segments, sections;
    struct prf_span section_names;
};

struct elf_section {
    uint64_t address, size;
    struct prf_span bytes; /* empty if the section is absent or takes no room in the file */
};

bool has_elf_magic(struct prf_span bytes);

/* NULL, or words to follow the file's name. Of a damaged file, `elf` has what could be read. */
const char *elf_open(struct elf *elf, struct prf_span bytes);

/* Whether the file is an executable or a shared object. */
bool elf_is_linked(const struct elf *elf);

/* Whether a file that starts with `bytes` can be linked with `elf`. */
bool elf_same_target(const struct elf *elf, struct prf_span bytes);

/* Whether its structures are laid out as this program's are. */
bool elf_is_native(const struct elf *elf);

/* All zeros if it is absent. */
struct elf_section elf_section(const struct elf *elf, const char *name);

struct elf_section elf_section_at(const struct elf *elf, uint64_t index);
const char *elf_section_name(const struct elf *elf, size_t index);

/* Empty if there is none. */
struct prf_span elf_build_id(const struct elf *elf);

/* The name of an object's source file; "" unless the object defines a global function. */
const char *elf_source_of_functions(const struct elf *elf);

/* Goes by the segments, which no stripping removes. */
bool elf_has_note(const struct elf *elf, const char *owner);

/* False if the symbol is not defined, or stripped. A variable that starts as zeros has value 0. */
bool elf_read_variable(const struct elf *elf, const char *name, size_t size, uint64_t *value);

/* Adds the strings of the dynamic entries with `tag`, such as DT_NEEDED. */
void elf_dynamic_strings(const struct elf *elf, uint64_t tag, struct list *strings);

/* A new copy of a native file's section, with its addresses as they would be in a load at zero. */
struct prf_span elf_relocated(const struct elf *elf, struct elf_section section);

#endif
