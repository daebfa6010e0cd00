/* Runs a program, then prints the nanoseconds that it lived and its peak memory in KiB. */
#include "clock.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    pid_t child;
    int status;
    struct rusage usage;
    const int64_t start = now();
    if (count < 2 || posix_spawn(&child, arguments[1], NULL, NULL, arguments + 1, environ) ||
        wait4(child, &status, 0, &usage) != child)
        return 1;
    printf("%lld %ld\n", (long long)(now() - start), usage.ru_maxrss);
    return status != 0;
}
