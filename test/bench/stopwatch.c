/* Runs a program, then prints the nanoseconds that it lived, those that it and its children
 * computed for, and its peak memory in KiB. */
#include "clock.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long long nanoseconds(struct timeval time)
{
    return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL;
}

int main(int count, char **arguments)
{
    pid_t child;
    int status;
    struct rusage usage;
    const int64_t start = now();
    if (count < 2 || posix_spawn(&child, arguments[1], NULL, NULL, arguments + 1, environ) ||
        wait4(child, &status, 0, &usage) != child)
        return 1;
    printf("%lld %lld %ld\n", (long long)(now() - start),
           nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime), usage.ru_maxrss);
    return status != 0;
}
