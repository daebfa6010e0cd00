/* Looks up a module's function names by hash, and builds names sections that hold only some. */
#include "profile/profile.h"
#include "support/table.h"

enum { SEPARATOR = 1, HEADER_ROOM = 16 };

/* Puts each piece, with a separator after it, in `text` if there is one. Returns their size. */
static size_t unpack(struct prf_span stored, uint8_t *text)
{
    size_t size = 0;
    for (struct prf_name_piece piece; stored.size && prf_take_names(&stored, &piece);) {
        if (text && !piece.compressed)
            prf_copy(text + size, piece.stored.data, piece.plain_size);
        else if (text &&
                 !prf_inflate(piece.stored, (struct prf_span){text + size, piece.plain_size}))
            break;
        size += piece.plain_size;
        if (text)
            text[size] = SEPARATOR;
        size++;
    }
    return size;
}

static void make_index(struct prf_names *names, const struct prf_module *module)
{
    prf_names_free(names);
    names->text = prf_allocate(unpack(module->names, NULL));
    if (!names->text.data)
        return;
    uint8_t *const text = names->text.data;
    const size_t size = unpack(module->names, text);
    size_t count = 0;
    for (size_t at = 0; at < size; at++)
        count += text[at] == SEPARATOR;
    const struct prf_span table = prf_table_new(count);
    for (size_t start = 0, at = 0; table.data && at < size; at++) {
        if (text[at] != SEPARATOR)
            continue;
        const uint64_t hash = prf_name_hash((struct prf_span){text + start, at - start});
        *prf_table_at(table, hash) = (struct prf_table_entry){hash, start};
        start = at + 1;
    }
    names->table = table;
}

struct prf_span prf_name_of(struct prf_names *names, const struct prf_module *module, uint64_t hash)
{
    if (!names->table.data)
        make_index(names, module);
    const struct prf_table_entry *const entry =
        names->table.data ? prf_table_at(names->table, hash) : NULL;
    if (!entry || !entry->key)
        return (struct prf_span){0};
    struct prf_span name = {names->text.data + entry->value, 0};
    while (name.data[name.size] != SEPARATOR)
        name.size++;
    return name;
}

void prf_names_free(struct prf_names *names)
{
    prf_release(&names->table);
    prf_release(&names->text);
}

bool prf_section_add_name(struct prf_list *section, struct prf_span name)
{
    static const uint8_t before[HEADER_ROOM] = {SEPARATOR};
    return name.size && prf_list_add(section, before, section->size ? 1 : HEADER_ROOM) &&
           prf_list_add(section, name.data, name.size);
}

/* The text's size as a LEB128 number, and then zero for "not compressed". */
struct prf_span prf_section_end(const struct prf_list *section)
{
    const size_t size = section->size - HEADER_ROOM;
    size_t digits = 1;
    while (size >> 7 * (digits - 1) >= 0x80)
        digits++;
    const struct prf_span whole = {section->memory.data + HEADER_ROOM - digits - 1,
                                   digits + 1 + size};
    for (size_t i = 0; i < digits; i++)
        whole.data[i] = (uint8_t)((size >> 7 * i & 0x7F) | (i + 1 < digits ? 0x80 : 0));
    return whole;
}

struct prf_span prf_trim_names(struct prf_names *names, const struct prf_module *module,
                               const struct prf_subset *subset, struct prf_list *section)
{
    bool whole = subset->count < module->records.count;
    section->size = 0;
    /* Each lookup misses the cache in the table and in the text. Prefetching overlaps the
     * misses. */
    for (size_t i = 0; whole && names->table.data && i < subset->count; i++) {
        const uint64_t hash = prf_record_at(&module->records, subset->indices[i]).name_hash;
        __builtin_prefetch(names->text.data + prf_table_at(names->table, hash)->value);
    }
    for (size_t i = 0; whole && i < subset->count; i++) {
        const uint64_t hash = prf_record_at(&module->records, subset->indices[i]).name_hash;
        whole = prf_section_add_name(section, prf_name_of(names, module, hash));
    }
    /* Our section is not compressed, so the module's whole one may be smaller. */
    return whole && subset->count && prf_section_end(section).size < module->names.size
               ? prf_section_end(section)
               : module->names;
}
