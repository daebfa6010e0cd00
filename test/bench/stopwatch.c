/* Runs a program, then prints the nanoseconds that it lived, those that it and its children
 * computed for, and its peak memory in KiB. With HARDENED=1 it runs as in a strict container. */
#include "clock.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long long nanoseconds(struct timeval time)
{
    return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

static bool harden(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    return !prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) &&
           !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow});
}

int main(int count, char **arguments)
{
    pid_t child;
    int status;
    struct rusage usage;
    if (getenv("HARDENED") && !harden())
        return 1;
    const int64_t start = now();
    if (count < 2 || posix_spawn(&child, arguments[1], NULL, NULL, arguments + 1, environ) ||
        wait4(child, &status, 0, &usage) != child)
        return 1;
    printf("%lld %lld %ld\n", (long long)(now() - start),
           nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime), usage.ru_maxrss);
    return status != 0;
}
