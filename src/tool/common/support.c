#include "tool/common/support.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool progress_is_shown;

static void erase_progress(void)
{
    if (progress_is_shown)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}

__attribute__((format(printf, 1, 0))) static void say_with(const char *format, va_list arguments)
{
    fflush(stdout);
    erase_progress();
    fputs("libprofile: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_with(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_with(format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void show_progress(const char *work, size_t done, size_t total)
{
    if (done == total) {
        erase_progress();
    } else if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r%s %zu/%zu", work, done + 1, total);
        progress_is_shown = true;
    }
}

static void *checked(void *memory)
{
    if (!memory)
        fail("out of memory");
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

/* The capacity is the next power of two, so it need not be stored. */
void *grow(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : checked(reallocarray(array, count ? 2 * count : 1, size));
}

void sort(void *array, size_t count, size_t size, int compare(const void *a, const void *b))
{
    if (count > 1)
        qsort(array, count, size, compare);
}

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    if (!buffer->data || size > buffer->capacity - buffer->size) {
        buffer->capacity = prf_max(2 * buffer->capacity, buffer->size + size + 1);
        buffer->data = checked(realloc(buffer->data, buffer->capacity));
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

struct prf_span copy_of(struct prf_span bytes)
{
    const struct prf_span copy = {allocate(bytes.size, 1), bytes.size};
    prf_copy(copy.data, bytes.data, bytes.size);
    return copy;
}

__attribute__((format(printf, 1, 0))) static char *text_with(const char *format, va_list arguments)
{
    char *string;
    return checked(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

char *text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *const string = text_with(format, arguments);
    va_end(arguments);
    return string;
}

bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix)
{
    const size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && equal(string + length - tail, suffix);
}

bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool span_contains(struct prf_span span, const char *string)
{
    return span.size && memmem(span.data, span.size, string, strlen(string));
}

const char *variable(const char *name)
{
    const char *const value = getenv(name);
    return value ? value : "";
}

void set_variable(const char *name, char *value)
{
    if (*value ? setenv(name, value, true) : unsetenv(name))
        fail("cannot set %s: %s", name, strerror(errno));
    free(value);
}

void list_add(struct list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    list->items = checked(reallocarray(list->items, list->count + 2, sizeof *list->items));
    list->items[list->count++] = text_with(format, arguments);
    list->items[list->count] = NULL;
    va_end(arguments);
}

void list_add_all(struct list *list, char *const *strings)
{
    for (; strings && *strings; strings++)
        list_add(list, "%s", *strings);
}

void list_add_split(struct list *list, const char *string, const char *separators)
{
    while (*(string += strspn(string, separators))) {
        const size_t length = strcspn(string, separators);
        list_add(list, "%.*s", (int)length, string);
        string += length;
    }
}

bool list_has(const struct list *list, const char *string)
{
    for (size_t i = 0; i < list->count; i++)
        if (equal(list->items[i], string))
            return true;
    return false;
}

void list_free(struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct list){0};
}

void say_each(struct list *subjects, const char *ending)
{
    enum { MOST = 20 };
    size_t count = 0;
    for (size_t i = 0; i < subjects->count; i++)
        if ((!i || !equal(subjects->items[i], subjects->items[i - 1])) && count++ < MOST)
            say("%s%s", subjects->items[i], ending);
    if (count > MOST)
        say("and so for %zu more", count - MOST);
    list_free(subjects);
}
