/* Finds a function in libc's own tables, with no call that the program could have mocked. */
#ifndef PRF_THREADS_LIBC_SYMBOL_H
#define PRF_THREADS_LIBC_SYMBOL_H

#include "support/support.h"

#include <link.h>

static inline uintptr_t prf_dynamic_value(const struct link_map *library, int64_t tag)
{
    for (const Elf64_Dyn *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the base already, unless the section is read-only. */
static inline const void *prf_dynamic_table(const struct link_map *library, int64_t tag)
{
    const uintptr_t value = prf_dynamic_value(library, tag);
    return (const void *)(value && value < library->l_addr ? value + library->l_addr : value);
}

static inline uintptr_t prf_exported_by(const struct link_map *library, const char *name)
{
    enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_WORDS, FILTER = 4 };
    const char *const names = prf_dynamic_table(library, DT_STRTAB);
    const Elf64_Sym *const symbols = prf_dynamic_table(library, DT_SYMTAB);
    const uint32_t *const table = prf_dynamic_table(library, DT_GNU_HASH);
    if (!table)
        return 0;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *const buckets = table + FILTER + 2 * (size_t)table[FILTER_WORDS];
    const uint32_t *const chains = buckets + table[BUCKET_COUNT];
    for (uint32_t i = buckets[hash % table[BUCKET_COUNT]]; i; i++) {
        if (prf_same_string(names + symbols[i].st_name, name))
            return library->l_addr + symbols[i].st_value;
        if (chains[i - table[FIRST_SYMBOL]] & 1) /* the last of its bucket */
            break;
    }
    return 0;
}

/* Any one of its versions. Ask only for what every glibc since 2.34 has. */
static inline uintptr_t prf_libc_symbol(const char *name)
{
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
        const char *const names = prf_dynamic_table(library, DT_STRTAB);
        if (!names || !prf_same_string(names + prf_dynamic_value(library, DT_SONAME), "libc.so.6"))
            continue;
        const uintptr_t address = prf_exported_by(library, name);
        if (address)
            return address;
    }
    __builtin_trap();
}

#endif
