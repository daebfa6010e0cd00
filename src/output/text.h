/* Building a string in a fixed space. */
#ifndef PRF_OUTPUT_TEXT_H
#define PRF_OUTPUT_TEXT_H

#include "format/bytes.h"

struct prf_text {
    char *data; /* always terminated */
    size_t size, capacity;
    bool overflowed;
};

struct prf_text prf_text_in(char *space, size_t capacity);
void prf_text_add_part(struct prf_text *text, const char *part, size_t size);
void prf_text_add(struct prf_text *text, const char *string);
void prf_text_add_number(struct prf_text *text, uint64_t number);

#endif
