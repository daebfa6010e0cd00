/* Signal handlers. They are libc's business, and only the dump_signal option comes here. */
#include "os/posix.h"

#include <signal.h>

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
    return !prf_is_fault(signal) && signal != SIGKILL && signal != SIGSTOP &&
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
    prf_hand_over(&action, sizeof action);
    sigaction(signal, &action, NULL);
}
