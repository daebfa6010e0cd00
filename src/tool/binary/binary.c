#include "tool/binary/formats.h"

#include "tool/common/elf_file.h"

#include <stdlib.h>
#include <string.h>

bool is_named(struct prf_span name, const char *wanted)
{
    const size_t length = strlen(wanted);
    return name.size >= length && memcmp(name.data, wanted, length) == 0 &&
           (name.size == length || !name.data[length] || name.data[length] == '$');
}

enum section_kind kind_of_section(struct prf_span name)
{
    static const struct {
        const char *name, *coff_name;
        enum section_kind kind;
    } known[] = {{"__llvm_covmap", ".lcovmap", FILE_LISTS},
                 {"__llvm_covfun", ".lcovfun", FUNCTION_RECORDS},
                 {"__llvm_prf_names", ".lprfn", FUNCTION_NAMES},
                 {"__llvm_covnames", ".lcovn", FUNCTION_NAMES}};
    for (size_t i = 0; i < PRF_LENGTH(known); i++)
        if (is_named(name, known[i].name) || is_named(name, known[i].coff_name))
            return known[i].kind;
    return SECTION_KINDS;
}

void add_section(struct binary *binary, struct prf_span name, struct prf_span contents)
{
    const enum section_kind kind = kind_of_section(name);
    binary->has_counters |= is_named(name, "__llvm_prf_cnts") || is_named(name, ".lprfc");
    if (contents.size && kind != SECTION_KINDS)
        *APPEND(binary->sections[kind].each, binary->sections[kind].count) = contents;
}

static void read_elf(struct binary *binary, struct prf_span bytes)
{
    struct elf elf;
    const bool damaged = elf_open(&elf, bytes) != NULL;
    const struct elf_section code = elf_section(&elf, ".text");
    *binary = (struct binary){.format = "ELF",
                              .elf = true,
                              .damaged = damaged,
                              .big_endian = elf.big_endian,
                              .linked = elf_is_linked(&elf),
                              .debug_only = code.size && !code.bytes.size,
                              .build_id = elf_build_id(&elf),
                              .compilers = elf_section(&elf, ".comment").bytes};
    binary->is_rust_macro =
        span_contains(elf_section(&elf, ".dynstr").bytes, "__rustc_proc_macro_decls_");
    for (size_t i = 0; i < elf.sections.count; i++) {
        const char *const name = elf_section_name(&elf, i);
        const struct elf_section section = elf_section_at(&elf, i);
        if (!section.size || !starts_with(name, "__llvm_"))
            continue;
        binary->damaged |= starts_with(name, "__llvm_cov") && !section.bytes.size;
        add_section(binary, (struct prf_span){(uint8_t *)name, strlen(name)}, section.bytes);
    }
}

bool has_code_magic(struct prf_span start)
{
    return has_elf_magic(start) || is_coff(start) || is_macho(start) || is_wasm(start) ||
           is_archive(start) || is_bitcode(start);
}

struct binary read_binary(struct prf_span bytes)
{
    struct binary binary = {0};
    if (has_elf_magic(bytes))
        read_elf(&binary, bytes);
    else if (is_wasm(bytes))
        read_wasm(&binary, bytes);
    else if (is_bitcode(bytes))
        read_bitcode(&binary, bytes);
    else if (is_macho(bytes))
        read_macho(&binary, bytes);
    else if (is_universal(bytes))
        binary = (struct binary){.format = "universal Mach-O", .linked = true};
    else if (is_coff(bytes))
        read_coff(&binary, bytes);
    return binary;
}

void free_binary(struct binary *binary)
{
    for (enum section_kind kind = 0; kind < SECTION_KINDS; kind++) {
        free(binary->sections[kind].each);
        free(binary->laid_out[kind].data);
    }
    *binary = (struct binary){0};
}
