#include "os/linux/linux.h"
#include "os/posix/posix.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

/* What the other files build on, in Linux's own way. */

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
    const int error = prf_error_of(PRF_UNLESS_SANDBOXED(PRF_CALL(getcwd, path, capacity)));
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

/* Linux's features of processes. */

/* The number after a label in this thread's status, which can be longer than a stack allows. */
static uint32_t status_number(const char *label)
{
    struct prf_file file;
    if (prf_os_open("/proc/thread-self/status", PRF_OPEN_TO_READ, &file).error)
        return 0;
    char text[256];
    uint32_t number = 0;
    const char *rest = label;
    for (size_t size; rest && (size = prf_os_receive(&file, text, sizeof text));)
        for (size_t i = 0; rest && i < size; i++)
            if (*rest)
                rest = text[i] == *rest ? rest + 1 : label;
            else if (text[i] == '\n')
                rest = NULL;
            else
                number = number * 10 + (uint32_t)(text[i] - '0');
    prf_os_close(&file);
    return number;
}

/* A program gives up new privileges before it adds a filter. Only when a container has done both
 * already do the filters have to be counted. */
uint32_t prf_os_filters(void)
{
    if (PRF_CALL(prctl, PR_GET_SECCOMP) <= 0)
        return 1;
    return PRF_CALL(prctl, PR_GET_NO_NEW_PRIVS) <= 0 ? 2 : 3 + status_number("Seccomp_filters:\t");
}

/* The C library has the kernel clear a word when a thread or a forked child ends. A process that
 * it knows nothing of has no such word. */
bool prf_os_is_cloned(void)
{
    enum { GET_TID_ADDRESS = 40 };
    uint64_t address = 0;
    return !PRF_CALL(prctl, GET_TID_ADDRESS, &address) && !address;
}

/* This unshare changes nothing. It only fails if another task has the memory too. */
bool prf_os_has_own_memory(void)
{
    return !PRF_UNLESS_SANDBOXED(PRF_CALL(unshare, CLONE_VM));
}

/* One more than the parent's id, which is zero from inside a container. */
static int32_t parent_now(void)
{
    return prf_os_is_sandboxed() ? 1 : (int32_t)PRF_CALL(getppid, 0) + 1;
}

int32_t prf_os_suspend_parent_death_signal(void)
{
    int signal = 0;
    PRF_CALL(prctl, PR_GET_PDEATHSIG, &signal);
    const int32_t parent = signal == SIGKILL ? parent_now() : 0;
    return parent && !PRF_CALL(prctl, PR_SET_PDEATHSIG, 0) ? parent : 0;
}

bool prf_os_restore_parent_death_signal(int32_t parent, bool deliver)
{
    const bool allowed = !PRF_CALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (deliver && parent_now() != parent)
        (void)PRF_UNLESS_SANDBOXED(PRF_CALL(kill, prf_os_process_id(), SIGKILL));
    return allowed;
}
