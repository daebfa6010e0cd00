/* Converts paths, messages and environment variables between UTF-8 and the system's UTF-16. */
#include "os/windows/windows.h"

enum { CP_ACP = 0, CP_UTF8 = 65001, MB_ERR_INVALID_CHARS = 8 };

/* What is not UTF-8 is in the program's code page, as stock takes every name to be. */
size_t prf_widen(const char *text, uint16_t *wide, size_t capacity)
{
    const bool is_utf8 = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    return (size_t)MultiByteToWideChar(is_utf8 ? CP_UTF8 : CP_ACP, 0, text, -1, wide,
                                       (int)capacity);
}

size_t prf_narrow(const uint16_t *wide, char *text, size_t capacity)
{
    return (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)capacity, NULL, NULL);
}

static uint16_t *put_before(uint16_t *text, const char *prefix, size_t length)
{
    while (length)
        *--text = (uint8_t)prefix[--length];
    return text;
}

#define LONG_PREFIX "\\\\?\\"
#define SHARE_PREFIX LONG_PREFIX "UNC"

/* The long prefix turns off ".." and slashes, so GetFullPathNameW resolves those first. */
struct prf_wide_path prf_widen_path(const char *path)
{
    enum { GIVEN = PRF_MAX_PATH + 1, ROOM = GIVEN + sizeof SHARE_PREFIX };
    struct prf_wide_path result = {.memory =
                                       prf_allocate((ROOM + PRF_MAX_WIDE) * sizeof(uint16_t))};
    if (!result.memory.data)
        return (struct prf_wide_path){.error = ENOMEM};
    uint16_t *const given = prf_wide(result.memory), *const full = given + ROOM;
    const bool fits = prf_widen(path, given, GIVEN) != 0;
    /* GetFullPathNameW would take the kernel's spelling of the prefix for a directory. */
    if (given[0] == '\\' && given[1] == '?' && given[2] == '?' && given[3] == '\\')
        given[1] = '\\';
    const uint32_t length = fits ? GetFullPathNameW(given, PRF_MAX_WIDE, full, NULL) : PRF_MAX_WIDE;
    if (!length || length >= PRF_MAX_WIDE) {
        result.error = length ? ENAMETOOLONG : ERROR_PATH_NOT_FOUND;
    } else if (full[0] != '\\') {
        result.text = put_before(full, LONG_PREFIX, sizeof LONG_PREFIX - 1);
    } else if ((full[2] != '?' && full[2] != '.') || full[3] != '\\') {
        result.text = put_before(full + 1, SHARE_PREFIX, sizeof SHARE_PREFIX - 1);
    } else {
        result.text = full;
        result.is_device = full[2] == '.' && full[5] != ':';
    }
    return result;
}

const char *prf_os_error_text(int error)
{
    enum { FROM_SYSTEM = 0x1000, IGNORE_INSERTS = 0x200, ONE_LINE = 0xFF, LONGEST = 128 };
    static char text[3 * LONGEST];
    uint16_t wide[LONGEST];
    uint32_t length = FormatMessageW(FROM_SYSTEM | IGNORE_INSERTS | ONE_LINE, NULL, (uint32_t)error,
                                     0, wide, LONGEST, NULL);
    while (length && (wide[length - 1] <= ' ' || wide[length - 1] == '.'))
        wide[--length] = 0;
    if (length && prf_narrow(wide, text, sizeof text))
        return text;
    struct prf_text fallback = prf_text_in(text, sizeof text);
    prf_text_add(&fallback, "Windows error ");
    prf_text_add_number(&fallback, (uint32_t)error);
    return text;
}

void prf_os_print_error(const char *text, size_t size)
{
    enum { STD_ERROR_HANDLE = -12, LONGEST = 1024 };
    void *const handle = GetStdHandle((uint32_t)STD_ERROR_HANDLE);
    uint32_t unused;
    if (!GetConsoleMode(handle, &unused)) {
        WriteFile(handle, text, (uint32_t)size, &unused, NULL);
        return;
    }
    /* A console would read bytes in its own code page. */
    uint16_t wide[LONGEST];
    const int length = MultiByteToWideChar(CP_UTF8, 0, text, (int)size, wide, LONGEST);
    WriteConsoleW(handle, wide, (uint32_t)length, &unused, NULL);
}

enum { LONGEST_NAME = 40 };

/* The UTF-8 value of each variable that we read. As with getenv, it stays until it changes. */
static struct variable {
    uint16_t name[LONGEST_NAME];
    struct prf_span value;
} variables[16];

static void release_values(void)
{
    for (size_t i = 0; i < PRF_LENGTH(variables); i++)
        prf_release(&variables[i].value);
}

/* atexit runs handlers in reverse order, so the values are released after the last save. */
__attribute__((constructor(0))) static void register_cleanup(void)
{
    atexit(release_values);
}

static struct prf_span value_of(const uint16_t *name)
{
    const uint32_t capacity = GetEnvironmentVariableW(name, NULL, 0);
    struct prf_span wide = prf_allocate(capacity * sizeof(uint16_t)), value = {0};
    if (wide.data && GetEnvironmentVariableW(name, prf_wide(wide), capacity) < capacity) {
        value = prf_allocate(prf_narrow(prf_wide(wide), NULL, 0));
        prf_narrow(prf_wide(wide), (char *)value.data, value.size);
    }
    prf_release(&wide);
    return value;
}

const char *prf_os_variable(const char *name)
{
    struct variable current = {0}, *cached = variables;
    prf_widen(name, current.name, LONGEST_NAME - 1);
    if (!(current.value = value_of(current.name)).data)
        return NULL;
    while (cached < variables + PRF_LENGTH(variables) - 1 && cached->value.data &&
           __builtin_memcmp(cached->name, current.name, sizeof current.name) != 0)
        cached++;
    if (cached->value.data && prf_span_equal(cached->value, current.value)) {
        prf_release(&current.value);
    } else {
        prf_release(&cached->value);
        *cached = current;
    }
    return (const char *)cached->value.data;
}

/* Each C runtime has its own copy of the environment, which a program may hand to a child. Only the
 * runtime's _putenv can add to that. These come from its DLL, and so are never a mock. */
static int (*put_in_copy[2])(const char *entry);

/* Looked up at start-up: GetProcAddress may take the loader's lock, and deadlock during a save. */
__attribute__((constructor(0))) static void find_c_runtimes(void)
{
    const int error = errno;
    void *const runtimes[] = {GetModuleHandleW(u"ucrtbase.dll"), GetModuleHandleW(u"msvcrt.dll")};
    for (size_t i = 0; i < PRF_LENGTH(runtimes); i++)
        if (runtimes[i])
            put_in_copy[i] = (int (*)(const char *))GetProcAddress(runtimes[i], "_putenv");
    errno = error;
}

bool prf_os_add_variable(const char *name, const char *entry, bool use_setenv)
{
    (void)use_setenv;
    for (size_t i = 0; i < PRF_LENGTH(put_in_copy); i++)
        if (put_in_copy[i])
            put_in_copy[i](entry);
    uint16_t wide[LONGEST_NAME];
    return prf_widen(name, wide, LONGEST_NAME) && SetEnvironmentVariableW(wide, wide);
}

bool prf_os_has_variables(void)
{
    return true;
}
