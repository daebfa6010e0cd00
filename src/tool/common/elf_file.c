#include "tool/common/elf_file.h"

#include <elf.h>
#include <string.h>

static uint64_t load(const struct elf *elf, const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[elf->big_endian ? i : size - 1 - i];
    return value;
}

/* A member of the structure Elf32_`type` or Elf64_`type` that lies at `bytes`. */
#define MEMBER(elf, bytes, type, member)                                                           \
    load(elf, (bytes) + offsetof(type, member), sizeof((type){0}.member))
#define FIELD(elf, bytes, type, member)                                                            \
    ((elf)->wide ? MEMBER(elf, bytes, Elf64_##type, member)                                        \
                 : MEMBER(elf, bytes, Elf32_##type, member))
#define SIZE_OF(elf, type) ((elf)->wide ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

/* Empty unless all of it lies within `bytes`. */
static struct prf_span slice(struct prf_span bytes, uint64_t at, uint64_t size)
{
    const bool fits = size && at <= bytes.size && size <= bytes.size - at;
    return fits ? (struct prf_span){bytes.data + at, (size_t)size} : (struct prf_span){0};
}

static struct elf_table table_of(struct prf_span bytes, size_t step)
{
    return (struct elf_table){bytes.data, bytes.size / step, step};
}

static const uint8_t *row(struct elf_table table, uint64_t index)
{
    return table.first + index * table.step;
}

static const char *string_at(struct prf_span strings, uint64_t at)
{
    const bool ends = at < strings.size && memchr(strings.data + at, 0, strings.size - (size_t)at);
    return ends ? (const char *)strings.data + at : "";
}

struct elf_section elf_section_at(const struct elf *elf, uint64_t index)
{
    if (index >= elf->sections.count)
        return (struct elf_section){0};
    const uint8_t *const header = row(elf->sections, index);
    struct elf_section section = {.address = FIELD(elf, header, Shdr, sh_addr),
                                  .size = FIELD(elf, header, Shdr, sh_size)};
    if (FIELD(elf, header, Shdr, sh_type) != SHT_NOBITS)
        section.bytes = slice(elf->bytes, FIELD(elf, header, Shdr, sh_offset), section.size);
    return section;
}

static struct prf_span segment_bytes(const struct elf *elf, const uint8_t *segment)
{
    return slice(elf->bytes, FIELD(elf, segment, Phdr, p_offset),
                 FIELD(elf, segment, Phdr, p_filesz));
}

/* What the file has for the memory from `address` to the end of its segment. */
static struct prf_span loaded_at(const struct elf *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->segments.count; i++) {
        const uint8_t *const segment = row(elf->segments, i);
        const struct prf_span bytes = segment_bytes(elf, segment);
        const uint64_t offset = address - FIELD(elf, segment, Phdr, p_vaddr);
        if (FIELD(elf, segment, Phdr, p_type) == PT_LOAD && offset < bytes.size)
            return prf_span_from(bytes, (size_t)offset);
    }
    return (struct prf_span){0};
}

bool has_elf_magic(struct prf_span bytes)
{
    return bytes.size >= SELFMAG && memcmp(bytes.data, ELFMAG, SELFMAG) == 0;
}

static bool identify(struct elf *elf, struct prf_span bytes)
{
    *elf = (struct elf){.bytes = bytes};
    if (bytes.size < sizeof(Elf64_Ehdr))
        return false;
    elf->wide = bytes.data[EI_CLASS] == ELFCLASS64;
    elf->big_endian = bytes.data[EI_DATA] == ELFDATA2MSB;
    elf->type = (uint16_t)FIELD(elf, bytes.data, Ehdr, e_type);
    elf->machine = (uint16_t)FIELD(elf, bytes.data, Ehdr, e_machine);
    return true;
}

static bool read_table(const struct elf *elf, struct elf_table *table, uint64_t at, uint64_t count,
                       size_t step)
{
    *table = table_of(slice(elf->bytes, at, count * step), step);
    return table->count == count;
}

/* Numbers too large for the file's header are in that of the first section. */
static bool read_sections(struct elf *elf)
{
    const uint64_t at = FIELD(elf, elf->bytes.data, Ehdr, e_shoff);
    uint64_t count = FIELD(elf, elf->bytes.data, Ehdr, e_shnum);
    uint64_t names = FIELD(elf, elf->bytes.data, Ehdr, e_shstrndx);
    if (at && !count && read_table(elf, &elf->sections, at, 1, SIZE_OF(elf, Shdr))) {
        count = FIELD(elf, row(elf->sections, 0), Shdr, sh_size);
        names = names == SHN_XINDEX ? FIELD(elf, row(elf->sections, 0), Shdr, sh_link) : names;
    }
    if (!read_table(elf, &elf->sections, at, count, SIZE_OF(elf, Shdr)))
        return false;
    elf->section_names = elf_section_at(elf, names).bytes;
    return true;
}

const char *elf_open(struct elf *elf, struct prf_span bytes)
{
    static const char cut[] = "is an ELF file that is cut short or damaged";
    const uint8_t *const header = bytes.data;
    if (!has_elf_magic(bytes))
        return "is not an ELF file";
    if (!identify(elf, bytes) ||
        !read_table(elf, &elf->segments, FIELD(elf, header, Ehdr, e_phoff),
                    FIELD(elf, header, Ehdr, e_phnum), SIZE_OF(elf, Phdr)) ||
        !read_sections(elf))
        return cut;
    for (size_t i = 0; i < elf->segments.count; i++) {
        const uint8_t *const segment = row(elf->segments, i);
        if (segment_bytes(elf, segment).size != FIELD(elf, segment, Phdr, p_filesz))
            return cut;
    }
    return NULL;
}

bool elf_is_linked(const struct elf *elf)
{
    return elf->type == ET_EXEC || elf->type == ET_DYN;
}

bool elf_same_target(const struct elf *elf, struct prf_span bytes)
{
    struct elf other;
    return has_elf_magic(bytes) && identify(&other, bytes) && other.wide == elf->wide &&
           other.big_endian == elf->big_endian && other.machine == elf->machine;
}

bool elf_is_native(const struct elf *elf)
{
    return elf->wide == (sizeof(void *) == 8) &&
           elf->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

const char *elf_section_name(const struct elf *elf, size_t index)
{
    return string_at(elf->section_names, FIELD(elf, row(elf->sections, index), Shdr, sh_name));
}

static size_t find_section(const struct elf *elf, const char *name)
{
    size_t i = 0;
    while (i < elf->sections.count && !equal(name, elf_section_name(elf, i)))
        i++;
    return i;
}

struct elf_section elf_section(const struct elf *elf, const char *name)
{
    return elf_section_at(elf, find_section(elf, name));
}

static bool notes_have(const struct elf *elf, struct prf_span notes, const char *owner)
{
    /* Not the segment's alignment: mold has one segment for notes of both. */
    enum { UNIT = 4, HEADER = sizeof(Elf32_Nhdr) };
    for (uint64_t at = 0; at + HEADER <= notes.size;) {
        const uint8_t *const note = notes.data + at;
        const uint64_t name_size = MEMBER(elf, note, Elf32_Nhdr, n_namesz);
        const uint64_t size = MEMBER(elf, note, Elf32_Nhdr, n_descsz);
        if (equal(owner, string_at(slice(notes, at + HEADER, name_size), 0)))
            return true;
        at += HEADER + name_size + -name_size % UNIT + size + -size % UNIT;
    }
    return false;
}

bool elf_has_note(const struct elf *elf, const char *owner)
{
    for (size_t i = 0; i < elf->segments.count; i++) {
        const uint8_t *const segment = row(elf->segments, i);
        if (FIELD(elf, segment, Phdr, p_type) == PT_NOTE &&
            notes_have(elf, segment_bytes(elf, segment), owner))
            return true;
    }
    return false;
}

struct prf_span elf_build_id(const struct elf *elf)
{
    const size_t header = sizeof(Elf32_Nhdr) + sizeof "GNU";
    const struct prf_span note = elf_section(elf, ".note.gnu.build-id").bytes;
    return note.size < header ? (struct prf_span){0}
                              : slice(note, header, MEMBER(elf, note.data, Elf32_Nhdr, n_descsz));
}

const char *elf_source_of_functions(const struct elf *elf)
{
    const struct elf_table symbols = table_of(elf_section(elf, ".symtab").bytes, SIZE_OF(elf, Sym));
    const struct prf_span names = elf_section(elf, ".strtab").bytes;
    const char *source = "";
    for (size_t i = 0; i < symbols.count; i++) {
        const uint8_t *const symbol = row(symbols, i);
        const uint64_t info = FIELD(elf, symbol, Sym, st_info);
        if (ELF64_ST_TYPE(info) == STT_FILE)
            source = string_at(names, FIELD(elf, symbol, Sym, st_name));
        if (info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC) &&
            FIELD(elf, symbol, Sym, st_shndx) != SHN_UNDEF)
            return source;
    }
    return "";
}

bool elf_read_variable(const struct elf *elf, const char *name, size_t size, uint64_t *value)
{
    const struct elf_table symbols = table_of(elf_section(elf, ".symtab").bytes, SIZE_OF(elf, Sym));
    const struct prf_span names = elf_section(elf, ".strtab").bytes;
    for (size_t i = 0; i < symbols.count; i++) {
        const uint8_t *const symbol = row(symbols, i);
        /* A linker may turn a weak reference that nothing defines into an absolute symbol. */
        const uint64_t section = FIELD(elf, symbol, Sym, st_shndx);
        if (section == SHN_UNDEF || section == SHN_ABS ||
            !equal(name, string_at(names, FIELD(elf, symbol, Sym, st_name))))
            continue;
        const struct prf_span bytes = loaded_at(elf, FIELD(elf, symbol, Sym, st_value));
        *value = bytes.size >= size ? load(elf, bytes.data, size) : 0;
        return true;
    }
    return false;
}

static struct elf_table dynamic_entries(const struct elf *elf)
{
    struct elf_table entries = {0};
    for (size_t i = 0; i < elf->segments.count; i++)
        if (FIELD(elf, row(elf->segments, i), Phdr, p_type) == PT_DYNAMIC)
            entries = table_of(segment_bytes(elf, row(elf->segments, i)), SIZE_OF(elf, Dyn));
    for (size_t i = 0; i < entries.count; i++)
        if (FIELD(elf, row(entries, i), Dyn, d_tag) == DT_NULL)
            entries.count = i;
    return entries;
}

void elf_dynamic_strings(const struct elf *elf, uint64_t tag, struct list *strings)
{
    const struct elf_table entries = dynamic_entries(elf);
    struct prf_span table = {0};
    for (size_t i = 0; i < entries.count; i++)
        if (FIELD(elf, row(entries, i), Dyn, d_tag) == DT_STRTAB)
            table = loaded_at(elf, FIELD(elf, row(entries, i), Dyn, d_un));
    for (size_t i = 0; i < entries.count; i++)
        if (FIELD(elf, row(entries, i), Dyn, d_tag) == tag)
            list_add(strings, "%s", string_at(table, FIELD(elf, row(entries, i), Dyn, d_un)));
}

struct prf_span elf_relocated(const struct elf *elf, struct elf_section section)
{
    const struct prf_span copy = copy_of(section.bytes);
    /* Every other kind of relocation keeps its addend in place. */
    const struct elf_table relocations =
        table_of(elf_section(elf, ".rela.dyn").bytes, SIZE_OF(elf, Rela));
    for (size_t i = 0; i < relocations.count; i++) {
        const uint8_t *const relocation = row(relocations, i);
        const struct prf_span place = slice(
            copy, FIELD(elf, relocation, Rela, r_offset) - section.address, sizeof(uintptr_t));
        if (place.size)
            prf_store_address(place.data, (uintptr_t)FIELD(elf, relocation, Rela, r_addend));
    }
    return copy;
}
