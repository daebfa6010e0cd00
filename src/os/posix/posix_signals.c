/* Keeps the program's signals and seccomp filters from interrupting a save, and installs the
 * handler of the dump_signal option. */
#include "os/posix/posix.h"

#include <limits.h>
#include <signal.h>
#include <time.h>

#ifdef __linux__
#define SET_MASK(how, set, old) PRF_CALL(rt_sigprocmask, how, set, old, _NSIG / CHAR_BIT)
#define TAKE_SIGNAL(set) PRF_CALL(rt_sigtimedwait, set, NULL, (long[2]){0}, _NSIG / CHAR_BIT)
#define GET_PENDING(set) PRF_CALL(rt_sigpending, set, _NSIG / CHAR_BIT)
#else
#define GET_PENDING(set) sigpending((void *)(set))
#define SET_MASK(how, set, old) pthread_sigmask(how, (const void *)(set), (void *)(old))
#define TAKE_SIGNAL(set)                                                                           \
    (sigpending(&pending) || !(pending & *(set)) || sigwait((const void *)(set), &(int){0}))
static sigset_t pending;
#endif

enum { WORD_BITS = sizeof(long) * CHAR_BIT };

PRF_IN_DATA static bool sandboxed;

void prf_os_enter_sandbox(void)
{
    PRF_STORE(&sandboxed, true);
}

bool prf_os_is_sandboxed(void)
{
    return PRF_LOAD(&sandboxed);
}

uint32_t prf_os_sleep(uint32_t microseconds)
{
    const struct timespec time = {0, (long)microseconds * 1000};
    return PRF_UNLESS_SANDBOXED(PRF_WIDE_CALL(nanosleep, &time, NULL)) ? 0 : microseconds;
}

#define BIT(signal) (1UL << ((signal) - 1))
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS))

void prf_os_block_signals(struct prf_signal_mask *mask)
{
    struct prf_signal_mask all;
    prf_fill(all.signals, 0xFF, sizeof all.signals);
    /* Blocked, a fault would kill the process instead of running the program's handler. */
    all.signals[0] = ~FAULTS;
    mask->error = errno;
    mask->blocked = PRF_UNLESS_SANDBOXED(SET_MASK(SIG_BLOCK, all.signals, mask->signals)) == 0;
}

void prf_os_restore_signals(const struct prf_signal_mask *mask)
{
    if (mask->blocked)
        SET_MASK(SIG_SETMASK, mask->signals, NULL);
    errno = mask->error;
}

/* The signals that the program had not blocked before the call in progress. Those that a failed
 * write raises are left out: they would kill it for an error that is ours. */
PRF_IN_DATA static unsigned long unblocked;

void prf_os_note_program_mask(const struct prf_signal_mask *mask)
{
    const unsigned long never = FAULTS | BIT(SIGPIPE) | BIT(SIGXFSZ);
    unblocked = mask->blocked ? ~(mask->signals[0] | never) : 0;
}

void prf_os_admit_signals(bool admit)
{
    const struct prf_signal_mask set = {.signals = {unblocked}};
    if (unblocked)
        SET_MASK(admit ? SIG_UNBLOCK : SIG_BLOCK, set.signals, NULL);
}

bool prf_os_is_told_to_end(void)
{
    const unsigned long endings = BIT(SIGTERM) | BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGHUP);
    struct prf_signal_mask pending_now = {0};
    return unblocked && !GET_PENDING(pending_now.signals) &&
           pending_now.signals[0] & unblocked & endings;
}

int prf_write_error_of(long result)
{
    const int signal = result == -EPIPE ? SIGPIPE : result == -EFBIG ? SIGXFSZ : 0;
    if (signal) {
        const struct prf_signal_mask one = {.signals = {BIT(signal)}};
        (void)PRF_UNLESS_SANDBOXED(TAKE_SIGNAL(one.signals));
    }
    return prf_error_of(result);
}

_Static_assert(sizeof(struct sigaction) <= sizeof(struct prf_disposition), "room for an action");

int prf_os_signal_named(struct prf_span name)
{
    const struct {
        char name[7];
        uint8_t number;
    } signals[] = {
        {"hup", SIGHUP},
        {"int", SIGINT},
        {"quit", SIGQUIT},
        {"abrt", SIGABRT},
        {"usr1", SIGUSR1},
        {"usr2", SIGUSR2},
        {"pipe", SIGPIPE},
        {"alrm", SIGALRM},
        {"term", SIGTERM},
        {"chld", SIGCHLD},
        {"cont", SIGCONT},
        {"tstp", SIGTSTP},
        {"ttin", SIGTTIN},
        {"ttou", SIGTTOU},
        {"urg", SIGURG},
        {"xcpu", SIGXCPU},
        {"vtalrm", SIGVTALRM},
        {"prof", SIGPROF},
        {"winch", SIGWINCH},
        {"io", SIGIO},
#ifdef __linux__
        {"pwr", SIGPWR},
        {"rtmin", (uint8_t)SIGRTMIN},
        {"rtmax", (uint8_t)SIGRTMAX},
#endif
    };
    for (size_t i = 0; name.size < sizeof signals->name && i < PRF_LENGTH(signals); i++)
        if (!signals[i].name[name.size] && !__builtin_memcmp(name.data, signals[i].name, name.size))
            return signals[i].number;
    return 0;
}

/* Returning from a fault's handler would only bring the fault again. */
bool prf_os_signal_is_usable(int signal)
{
    struct sigaction action;
    const bool is_fault = signal > 0 && signal <= WORD_BITS && (FAULTS & BIT(signal));
    return !is_fault && signal != SIGKILL && signal != SIGSTOP &&
           sigaction(signal, NULL, &action) == 0;
}

prf_signal_handler *prf_os_handler(int signal, struct prf_disposition *whole)
{
    struct sigaction action = {0};
    sigaction(signal, NULL, &action);
    if (whole)
        prf_copy(whole, &action, sizeof action);
    return action.sa_handler == SIG_DFL ? NULL : action.sa_handler;
}

void prf_os_set_handler(int signal, prf_signal_handler *handler,
                        const struct prf_disposition *whole)
{
    struct sigaction action = {.sa_flags = SA_RESTART};
    if (whole)
        prf_copy(&action, whole, sizeof action);
    action.sa_handler = handler ? handler : SIG_DFL;
    prf_unpoison(&action, sizeof action);
    sigaction(signal, &action, NULL);
}
