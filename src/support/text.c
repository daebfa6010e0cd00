/* String functions that need no libc. */
#include "support/host.h"

static size_t count_while(const char *string, const char *set, bool among)
{
    size_t size = 0;
    for (; string[size]; size++) {
        const char *member = set;
        while (*member && *member != string[size])
            member++;
        if ((*member != '\0') != among)
            break;
    }
    return size;
}

size_t prf_count_among(const char *string, const char *set)
{
    return count_while(string, set, true);
}

size_t prf_count_before(const char *string, const char *set)
{
    return count_while(string, set, false);
}

bool prf_same_string(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

struct prf_span prf_keep_strings(const char **const strings[], size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += prf_length(*strings[i]) + 1;
    const struct prf_span memory = prf_allocate(size);
    char *space = (char *)memory.data;
    for (size_t i = 0; space && i < count; i++, space += size) {
        size = prf_length(*strings[i]) + 1;
        prf_copy(space, *strings[i], size);
        *strings[i] = space;
    }
    return memory;
}

struct prf_text prf_text_in(char *space, size_t capacity)
{
    space[0] = '\0';
    return (struct prf_text){.data = space, .capacity = capacity};
}

void prf_text_add_part(struct prf_text *text, const char *part, size_t size)
{
    const size_t fits = prf_min(size, text->capacity - 1 - text->size);
    prf_copy(text->data + text->size, part, fits);
    text->size += fits;
    text->data[text->size] = '\0';
    text->overflowed |= fits < size;
}

void prf_text_add(struct prf_text *text, const char *string)
{
    prf_text_add_part(text, string, prf_length(string));
}

void prf_text_add_number(struct prf_text *text, uint64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    prf_text_add_part(text, digits + at, sizeof digits - at);
}
