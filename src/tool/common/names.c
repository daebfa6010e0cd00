#include "tool/common/names.h"

#include "profile/profile.h"

#include <stdlib.h>

bool unpack(struct prf_span packed, size_t size, struct buffer *plain)
{
    enum { BEST_RATIO = 1032 }; /* of deflate */
    return size / BEST_RATIO <= packed.size &&
           prf_inflate(packed, (struct prf_span){buffer_extend(plain, size), size});
}

static void index_from(struct names *names, size_t start)
{
    enum { SEPARATOR = 1 };
    uint8_t *const text = names->text.data;
    for (size_t at = start; at < names->text.size; at++) {
        if (text[at] > SEPARATOR)
            continue;
        text[at] = 0;
        const struct prf_span name = {text + start, at - start};
        index_add(&names->start_of, prf_name_hash(name), start);
        start = at + 1;
    }
}

bool names_add(struct names *names, struct prf_span section)
{
    for (struct prf_name_piece piece; section.size;) {
        const size_t start = names->text.size;
        if (!prf_take_names(&section, &piece))
            return false;
        if (!piece.plain_size)
            continue;
        if (!piece.compressed)
            buffer_add(&names->text, piece.stored);
        else if (!unpack(piece.stored, piece.plain_size, &names->text))
            return false;
        *buffer_extend(&names->text, 1) = 0;
        index_from(names, start);
    }
    return true;
}

const char *names_find(const struct names *names, uint64_t hash)
{
    const size_t start = index_find(&names->start_of, hash);
    return start == NOWHERE ? NULL : (const char *)names->text.data + start;
}

uint64_t names_digest(struct prf_span section)
{
    uint64_t digest = 0;
    for (struct prf_name_piece piece; section.size && prf_take_names(&section, &piece);)
        if (piece.plain_size)
            digest = hash_bytes(digest, piece.stored);
    return digest;
}

void names_free(struct names *names)
{
    free(names->text.data);
    index_free(&names->start_of);
    *names = (struct names){0};
}
