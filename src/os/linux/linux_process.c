/* The process on Linux: its id, seccomp filters, clones and the parent-death signal. */
#include "os/linux/linux.h"
#include "os/posix/posix.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

int __cxa_atexit(void (*function)(void *), void *argument, void *module_handle);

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

/* The number after `label` in this thread's status file, read in pieces to spare the stack. */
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

/* A program sets no_new_privs before it adds a filter, so two prctl calls show most changes. Only
 * if a container has set both already must /proc count the filters. */
uint32_t prf_os_filters(uint32_t before)
{
    if (PRF_CALL(prctl, PR_GET_SECCOMP) <= 0)
        return 1;
    if (PRF_CALL(prctl, PR_GET_NO_NEW_PRIVS) <= 0)
        return 2;
    /* If the change is plain already, a new filter gets no chance to kill us for opening a file. */
    return before == 1 || before == 2 ? 3 : 3 + status_number("Seccomp_filters:\t");
}

/* libc gives each thread and forked child a clear_child_tid address. A child of vfork or of a bare
 * clone has none. */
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

/* The parent's id plus one, so never zero: getppid gives 0 for a parent outside the container. */
static int32_t current_parent(void)
{
    return prf_os_is_sandboxed() ? 1 : (int32_t)PRF_CALL(getppid, 0) + 1;
}

int32_t prf_os_suspend_parent_death_signal(void)
{
    int signal = 0;
    PRF_CALL(prctl, PR_GET_PDEATHSIG, &signal);
    const int32_t parent = signal == SIGKILL ? current_parent() : 0;
    return parent && !PRF_CALL(prctl, PR_SET_PDEATHSIG, 0) ? parent : 0;
}

bool prf_os_restore_parent_death_signal(int32_t parent, bool deliver)
{
    const bool allowed = !PRF_CALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (deliver && current_parent() != parent)
        (void)PRF_UNLESS_SANDBOXED(PRF_CALL(kill, prf_os_process_id(), SIGKILL));
    return allowed;
}

bool prf_os_call_last(void (*function)(void *), void *argument)
{
#ifdef __GLIBC__
    /* glibc runs destructors from an exit handler, and then the handlers added meanwhile. The
     * handle is no module's; without one, sanitizers would drop the argument. */
    return __cxa_atexit(function, argument, argument) == 0;
#else
    (void)function, (void)argument;
    return false;
#endif
}
