#include "os/posix.h"

#include "core/atomic.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

_Static_assert(sizeof(sigset_t) <= sizeof((struct prf_pause *)0)->signals, "room for a mask");
_Static_assert(sizeof(pthread_mutex_t) <= sizeof((struct prf_mutex *)0)->native, "room for it");

/* Blocking one of these would turn the program's handler for it into sudden death. */
static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

void prf_os_pause(struct prf_pause *pause)
{
    pause->error = errno;
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < PRF_LENGTH(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, (sigset_t *)(void *)pause->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &pause->cancellation);
}

void prf_os_resume(const struct prf_pause *pause)
{
    pthread_setcancelstate(pause->cancellation, NULL);
    pthread_sigmask(SIG_SETMASK, (const sigset_t *)(const void *)pause->signals, NULL);
    errno = pause->error;
}

int prf_posix_write_error(void)
{
    const int error = errno;
    int signal = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    sigset_t set;
    if (signal && sigpending(&set) == 0 && sigismember(&set, signal)) {
        sigemptyset(&set);
        sigaddset(&set, signal);
        sigwait(&set, &signal);
    }
    return error;
}

/* A real mutex rather than a spin lock, so that ThreadSanitizer sees the ordering. Each process
 * sets it up afresh, since the thread that held it at a fork does not exist in the child. */
int prf_os_mutex_lock(struct prf_mutex *mutex)
{
    pthread_mutex_t *const native = (pthread_mutex_t *)(void *)mutex->native;
    const int32_t process = getpid();
    for (int32_t seen; (seen = PRF_LOAD(&mutex->process)) != process;) {
        if (seen == -process || !PRF_SWAP_IF(&mutex->process, &seen, -process)) {
            sched_yield();
            continue;
        }
        pthread_mutexattr_t checked;
        pthread_mutexattr_init(&checked);
        pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
        pthread_mutex_init(native, &checked);
        PRF_STORE(&mutex->process, process);
    }
    return pthread_mutex_lock(native);
}

void prf_os_mutex_unlock(struct prf_mutex *mutex)
{
    pthread_mutex_unlock((pthread_mutex_t *)(void *)mutex->native);
}

uint32_t prf_os_process_id(void)
{
    return (uint32_t)getpid();
}

uint64_t prf_os_nanoseconds(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void prf_os_sleep(uint32_t microseconds)
{
    const struct timespec time = {(time_t)(microseconds / 1000000),
                                  (long)(microseconds % 1000000 * 1000)};
    nanosleep(&time, NULL);
}

void prf_os_host_name(char *name, size_t capacity)
{
    if (gethostname(name, capacity - 1) != 0)
        name[0] = '\0';
    name[capacity - 1] = '\0';
}

const char *prf_os_variable(const char *name)
{
    return getenv(name);
}

const char *prf_os_error_text(int error)
{
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 232
    /* glibc's strerror translates, which can call malloc. */
    const char *const text = strerrordesc_np(error);
    return text ? text : "Unknown error";
#else
    return strerror(error);
#endif
}

void prf_os_print_error(const char *text, size_t size)
{
    prf_os_send(&(struct prf_file){.descriptor = STDERR_FILENO}, text, size);
}

int prf_os_signal_named(const char *name)
{
    static const struct {
        char name[7];
        uint8_t number;
    } signals[] = {{"hup", SIGHUP},       {"int", SIGINT},   {"quit", SIGQUIT},   {"abrt", SIGABRT},
                   {"usr1", SIGUSR1},     {"usr2", SIGUSR2}, {"pipe", SIGPIPE},   {"alrm", SIGALRM},
                   {"term", SIGTERM},     {"chld", SIGCHLD}, {"cont", SIGCONT},   {"tstp", SIGTSTP},
                   {"ttin", SIGTTIN},     {"ttou", SIGTTOU}, {"urg", SIGURG},     {"xcpu", SIGXCPU},
                   {"vtalrm", SIGVTALRM}, {"prof", SIGPROF}, {"winch", SIGWINCH}, {"io", SIGIO}};
    for (size_t i = 0; i < PRF_LENGTH(signals); i++)
        if (strcmp(name, signals[i].name) == 0)
            return signals[i].number;
#ifdef __linux__
    if (strcmp(name, "pwr") == 0)
        return SIGPWR;
    if (strcmp(name, "rtmin") == 0)
        return SIGRTMIN;
    if (strcmp(name, "rtmax") == 0)
        return SIGRTMAX;
#endif
    return 0;
}

/* Returning from a fault's handler would only bring the fault again. */
bool prf_os_signal_is_usable(int signal)
{
    for (size_t i = 0; i < PRF_LENGTH(faults); i++)
        if (signal == faults[i])
            return false;
    struct sigaction action;
    return signal != SIGKILL && signal != SIGSTOP && sigaction(signal, NULL, &action) == 0;
}

prf_signal_handler *prf_os_set_handler(int signal, prf_signal_handler *handler)
{
    struct sigaction old = {0}, action = {0};
    action.sa_handler = handler ? handler : SIG_DFL;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, &old);
    return old.sa_handler == SIG_DFL ? NULL : old.sa_handler;
}

prf_signal_handler *prf_os_handler(int signal)
{
    struct sigaction action = {0};
    sigaction(signal, NULL, &action);
    return action.sa_handler == SIG_DFL ? NULL : action.sa_handler;
}

int prf_os_fork(void)
{
    return fork();
}

void prf_os_call_in_forked_child(void (*function)(void))
{
    pthread_atfork(NULL, NULL, function);
}

bool prf_os_call_last(void (*function)(int, void *), void *argument)
{
#ifdef __GLIBC__
    /* glibc runs destructors from an exit handler, and then the handlers added meanwhile. */
    return on_exit(function, argument) == 0;
#else
    (void)function;
    (void)argument;
    return false;
#endif
}
