/* Messages, memory and text for the command. Running out of memory ends the program. */
#ifndef PRF_TOOL_COMMON_SUPPORT_H
#define PRF_TOOL_COMMON_SUPPORT_H

#include "support/support.h"

#define PRINTF(place) __attribute__((format(printf, place, (place) + 1)))

/* One line on stderr. `fail` then exits with status 1. */
PRINTF(1) void say(const char *format, ...);
PRINTF(1) _Noreturn void fail(const char *format, ...);

/* Shows how far the work is, if stderr is a terminal. The line goes when `done` reaches `total`. */
void show_progress(const char *work, size_t done, size_t total);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size);
struct prf_span copy_of(struct prf_span bytes);

/* Makes room for one more element in an array that has grown by this function alone. */
void *grow(void *array, size_t count, size_t size);
#define APPEND(array, count) ((array) = grow(array, count, sizeof *(array)), &(array)[(count)++])

/* As qsort, but an empty array may be NULL. */
void sort(void *array, size_t count, size_t size, int compare(const void *a, const void *b));
#define SORT(array, count, compare) sort(array, count, sizeof *(array), compare)

static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

/* Returns the place of `size` more bytes, which the caller fills. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);

static inline void buffer_add(struct buffer *buffer, struct prf_span bytes)
{
    prf_copy(buffer_extend(buffer, bytes.size), bytes.data, bytes.size);
}

static inline struct prf_span buffer_span(const struct buffer *buffer)
{
    return (struct prf_span){buffer->data, buffer->size};
}

/* A new string. */
PRINTF(1) char *text(const char *format, ...);

bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);
bool equal(const char *a, const char *b);
bool span_contains(struct prf_span span, const char *string);

/* The value of a variable, or "" if it is not set. */
const char *variable(const char *name);
/* Frees `value`. An empty one unsets the variable. */
void set_variable(const char *name, char *value);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Strings that the list owns. A NULL follows the last, so that it can serve as an argv. */
struct list {
    char **items;
    size_t count;
};

PRINTF(2) void list_add(struct list *list, const char *format, ...);
void list_add_all(struct list *list, char *const *strings);
void list_add_split(struct list *list, const char *string, const char *separators);
bool list_has(const struct list *list, const char *string);
void list_free(struct list *list);

/* Says each item with `ending` after it, but not repeats, nor more than a screenful. Frees them. */
void say_each(struct list *subjects, const char *ending);

#endif
