/* Messages on stderr, formatted without stdio. */
#include "process/process.h"

#include <stdarg.h>

enum { MAX_COMPLAINTS = 16, MAX_LINE = 1024, MAX_ARGUMENT = 400 };

/* A long name keeps both its ends, and leaves room for the cause. */
static void add_argument(struct prf_text *line, const char *argument, size_t size)
{
    if (size > MAX_ARGUMENT) {
        prf_text_add_part(line, argument, MAX_ARGUMENT / 2);
        prf_text_add(line, "...");
        argument += size - MAX_ARGUMENT / 2;
        size = MAX_ARGUMENT / 2;
    }
    prf_text_add_part(line, argument, size);
}

static void add_formatted(struct prf_text *line, const char *format, va_list arguments)
{
    for (; *format; format++) {
        const bool is_specifier = *format == '%';
        format += is_specifier;
        if (!is_specifier || *format == '%') {
            prf_text_add_part(line, format, 1);
        } else if (*format == 'u') {
            prf_text_add_number(line, va_arg(arguments, unsigned));
        } else if (*format == 's') {
            const char *const argument = va_arg(arguments, const char *);
            add_argument(line, argument, prf_length(argument));
        } else {
            const int size = va_arg(arguments, int);
            add_argument(line, va_arg(arguments, const char *), (size_t)size);
            format += sizeof "*s" - 1;
        }
    }
}

void prf_say(enum prf_level level, const char *format, ...)
{
    static const char levels[][10] = {"Error: ", "Warning: ", "Note: ", "Note: "};
    /* Each level has its own limit, so that many warnings cannot hide an error. */
    static uint32_t complaints[PRF_VERBOSE];
    const uint32_t number = level == PRF_VERBOSE ? 0 : PRF_ADD(&complaints[level], 1);
    if (number > MAX_COMPLAINTS)
        return;

    char space[MAX_LINE];
    struct prf_text line = prf_text_in(space, sizeof space);
    prf_text_add(&line, "LLVM Profile ");
    prf_text_add(&line, levels[level]);
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&line, format, arguments);
    va_end(arguments);
    if (number == MAX_COMPLAINTS)
        prf_text_add(&line, " (no more such messages will be shown)");
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)space[i] < ' ')
            space[i] = '?';
    space[line.size] = '\n';
    prf_os_print_error(space, line.size + 1);
}

void prf_say_write_failed(const char *name, int error)
{
    prf_say(PRF_ERROR, "Failed to write file \"%s\": %s", name, prf_os_error_text(error));
}
