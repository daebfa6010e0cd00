/* What the other files build on, in Linux's own way. */
#include "os/linux_auxiliary.h"
#include "os/posix.h"

uint32_t prf_os_process_id(void)
{
    return (uint32_t)PRF_CALL(getpid, 0);
}

size_t prf_os_page_size(void)
{
    return PRF_AUXILIARY(AT_PAGESZ);
}

bool prf_os_is_set_id(void)
{
    return PRF_AUXILIARY(AT_SECURE) != 0;
}

int prf_os_working_directory(char *path, size_t capacity)
{
    const int error = prf_error_of(PRF_UNLESS_CONFINED(PRF_CALL(getcwd, path, capacity)));
    return error || prf_os_is_absolute(path) ? error : ENOENT;
}

const char *prf_numbered(char *space, const char *before, uint32_t number, const char *after)
{
    char *end = space;
    while (*before)
        *end++ = *before++;
    uint32_t unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit; unit /= 10)
        *end++ = (char)('0' + number / unit % 10);
    while ((*end++ = *after++)) {
    }
    return space;
}

uint64_t prf_take_number(const char **line, unsigned base)
{
    uint64_t number = 0;
    for (char digit; (digit = **line) >= '0' && digit != ':'; ++*line)
        number = number * base + (unsigned)(digit >= 'a' ? digit - 'a' + 10 : digit - '0');
    *line += **line != '\0';
    return number;
}
