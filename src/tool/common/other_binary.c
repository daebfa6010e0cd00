#include "tool/common/other_binary.h"

enum {
    DOS_MAGIC = 0x5A4D,
    PE_MAGIC = 0x4550,
    WASM_MAGIC = 0x6D736100,
};
#define MACHO_MAGIC_32 0xFEEDFACEU
#define MACHO_MAGIC_64 0xFEEDFACFU
#define MACHO_UNIVERSAL_MAGIC 0xBEBAFECAU

/* As much of the range as lies within `bytes`. */
static struct prf_span clip(struct prf_span bytes, size_t at, size_t size)
{
    if (at >= bytes.size)
        return (struct prf_span){0};
    return (struct prf_span){bytes.data + at, prf_min(size, bytes.size - at)};
}

/* All three formats are little-endian. Bytes past the end count as zeros. */
static uint32_t number_at(struct prf_span bytes, size_t at, size_t size)
{
    const struct prf_span digits = clip(bytes, at, size);
    uint32_t number = 0;
    for (size_t i = digits.size; i--;)
        number = number << 8 | digits.data[i];
    return number;
}

static bool is_macho(struct prf_span start)
{
    enum { MOST_MACHINES = 30 }; /* a Java class has the same magic, and a greater number here */
    const uint32_t magic = number_at(start, 0, 4);
    return magic == MACHO_MAGIC_32 || magic == MACHO_MAGIC_64 ||
           (magic == MACHO_UNIVERSAL_MAGIC &&
            __builtin_bswap32(number_at(start, 4, 4)) <= MOST_MACHINES);
}

bool has_other_binary_magic(struct prf_span start)
{
    return number_at(start, 0, 2) == DOS_MAGIC || number_at(start, 0, 4) == WASM_MAGIC ||
           is_macho(start);
}

static struct other_binary read_pe(struct prf_span bytes)
{
    enum { HEADER_AT = 60, SECTION_COUNT = 6, OPTIONAL_SIZE = 20, HEADER_SIZE = 24, SECTION = 40 };
    const struct prf_span header = clip(bytes, number_at(bytes, HEADER_AT, 4), SIZE_MAX);
    if (number_at(header, 0, 4) != PE_MAGIC)
        return (struct other_binary){0};
    const struct prf_span sections = clip(header, HEADER_SIZE + number_at(header, OPTIONAL_SIZE, 2),
                                          (size_t)number_at(header, SECTION_COUNT, 2) * SECTION);
    return (struct other_binary){"Windows (PE)", true, span_contains(sections, ".lprfc"),
                                 span_contains(sections, ".lcovmap")};
}

/* A universal binary shows no sections. llvm-cov, too, has to be told which part to take. */
static struct other_binary read_macho(struct prf_span bytes)
{
    enum { TYPE = 12, COMMANDS_SIZE = 20, HEADER_SIZE = 28, OBJECT = 1, DEBUG_INFORMATION = 10 };
    if (number_at(bytes, 0, 4) == MACHO_UNIVERSAL_MAGIC)
        return (struct other_binary){.format = "universal Mach-O", .linked = true};
    const uint32_t type = number_at(bytes, TYPE, 4);
    const struct prf_span commands = clip(bytes, HEADER_SIZE, number_at(bytes, COMMANDS_SIZE, 4));
    return (struct other_binary){"Mach-O", type != OBJECT && type != DEBUG_INFORMATION,
                                 span_contains(commands, "__llvm_prf_cnts"),
                                 span_contains(commands, "__llvm_covmap")};
}

/* Takes a LEB128 size off `data`, and then that many bytes, which it gives. */
static struct prf_span take_sized(struct prf_span *data)
{
    enum { MOST_DIGITS = 5 };
    size_t at = 0;
    uint32_t size = 0;
    for (bool more = true; more && at < MOST_DIGITS; at++) {
        size |= (number_at(*data, at, 1) & 0x7F) << 7 * at;
        more = number_at(*data, at, 1) > 0x7F;
    }
    const struct prf_span taken = clip(*data, at, size);
    *data = clip(*data, at + taken.size, SIZE_MAX);
    return taken;
}

static bool is_named(struct prf_span name, const char *wanted)
{
    return name.size == __builtin_strlen(wanted) && span_contains(name, wanted);
}

/* Counters are a data segment, which only the custom section "name" knows by its name. */
static struct other_binary read_wasm(struct prf_span bytes)
{
    enum { HEADER_SIZE = 8, CUSTOM = 0 };
    struct other_binary binary = {.format = "WebAssembly", .linked = true};
    for (struct prf_span rest = clip(bytes, HEADER_SIZE, SIZE_MAX); rest.size;) {
        const bool custom = rest.data[0] == CUSTOM;
        rest = prf_span_from(rest, 1);
        struct prf_span section = take_sized(&rest);
        if (!custom)
            continue;
        const struct prf_span name = take_sized(&section);
        binary.linked &= !is_named(name, "linking");
        binary.has_mapping |= is_named(name, "__llvm_covmap");
        binary.has_counters |= is_named(name, "name") && span_contains(section, "__llvm_prf_cnts");
    }
    return binary;
}

struct other_binary read_other_binary(struct prf_span bytes)
{
    if (number_at(bytes, 0, 2) == DOS_MAGIC)
        return read_pe(bytes);
    if (number_at(bytes, 0, 4) == WASM_MAGIC)
        return read_wasm(bytes);
    return is_macho(bytes) ? read_macho(bytes) : (struct other_binary){0};
}
