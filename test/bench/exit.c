/* Prints the time spent in main, which is no runtime's cost and is taken off the total. */
#include "clock.h"
#include "module.h"

#include <stdio.h>

int main(int count, char **arguments)
{
    const int64_t start = now();
    run_functions(arguments[count - 1]);
    printf("%lld\n", (long long)(now() - start));
    return 0;
}
