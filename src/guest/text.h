/* Strings, without libc's functions for them, which the program may have replaced. */
#ifndef PRF_GUEST_TEXT_H
#define PRF_GUEST_TEXT_H

#include "format/bytes.h"

struct prf_text {
    char *data; /* always terminated */
    size_t size, capacity;
    bool overflowed;
};

/* How many characters at the start of `string` are, or are not, among those of `set`. */
size_t prf_count_among(const char *string, const char *set);
size_t prf_count_before(const char *string, const char *set);
bool prf_same_string(const char *a, const char *b);

static inline size_t prf_length(const char *string)
{
    return prf_count_before(string, "");
}

/* Points the strings at copies, and returns the memory of those. Empty if there is none. */
struct prf_span prf_keep_strings(const char **const strings[], size_t count);

/* Building a string in a fixed space. */
struct prf_text prf_text_in(char *space, size_t capacity);
void prf_text_add_part(struct prf_text *text, const char *part, size_t size);
void prf_text_add(struct prf_text *text, const char *string);
void prf_text_add_number(struct prf_text *text, uint64_t number);

#endif
