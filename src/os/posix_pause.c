/* Keeping the program's signals and its sandbox off our calls. */
#include "os/posix.h"

#include "core/atomic.h"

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

PRF_WARM static bool confined;

void prf_os_confine(void)
{
    PRF_STORE(&confined, true);
}

bool prf_os_is_confined(void)
{
    return PRF_LOAD(&confined);
}

uint32_t prf_os_sleep(uint32_t microseconds)
{
    const struct timespec time = {0, (long)microseconds * 1000};
    return PRF_UNLESS_CONFINED(PRF_WIDE_CALL(nanosleep, &time, NULL)) ? 0 : microseconds;
}

#define BIT(signal) (1UL << ((signal) - 1))
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS))

bool prf_is_fault(int signal)
{
    return signal > 0 && signal <= WORD_BITS && (FAULTS & BIT(signal));
}

void prf_os_pause(struct prf_pause *pause)
{
    struct prf_pause all;
    prf_fill(all.signals, 0xFF, sizeof all.signals);
    /* Blocking a fault would turn the program's handler for it into sudden death. */
    all.signals[0] = ~FAULTS;
    pause->error = errno;
    pause->blocked = PRF_UNLESS_CONFINED(SET_MASK(SIG_BLOCK, all.signals, pause->signals)) == 0;
}

void prf_os_resume(const struct prf_pause *pause)
{
    if (pause->blocked)
        SET_MASK(SIG_SETMASK, pause->signals, NULL);
    errno = pause->error;
}

/* The signals that the program had not blocked before the call in progress. Those that a failed
 * write raises are left out: they would kill it for an error that is ours. */
PRF_WARM static unsigned long admissible;

void prf_os_use_pause(const struct prf_pause *pause)
{
    const unsigned long never = FAULTS | BIT(SIGPIPE) | BIT(SIGXFSZ);
    admissible = pause->blocked ? ~(pause->signals[0] | never) : 0;
}

void prf_os_admit_signals(bool admit)
{
    const struct prf_pause set = {.signals = {admissible}};
    if (admissible)
        SET_MASK(admit ? SIG_UNBLOCK : SIG_BLOCK, set.signals, NULL);
}

bool prf_os_is_told_to_end(void)
{
    const unsigned long endings = BIT(SIGTERM) | BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGHUP);
    struct prf_pause held = {0};
    return admissible && !GET_PENDING(held.signals) && held.signals[0] & admissible & endings;
}

int prf_write_error_of(long result)
{
    const int signal = result == -EPIPE ? SIGPIPE : result == -EFBIG ? SIGXFSZ : 0;
    if (signal) {
        const struct prf_pause one = {.signals = {BIT(signal)}};
        (void)PRF_UNLESS_CONFINED(TAKE_SIGNAL(one.signals));
    }
    return prf_error_of(result);
}
