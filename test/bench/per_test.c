/* Runs 1,000 tests of 100 functions, picked at random, and gives each a profile in a directory.
 * Prints the nanoseconds that the profiles took. */
#include "clock.h"
#include "module.h"

#include <libprofile/instr_prof.h>
#include <stdio.h>
#include <stdlib.h>

/* Stock has no such call. */
int libprofile_checkpoint(const char *path) __attribute__((weak));

static int save(const char *path)
{
    if (libprofile_checkpoint)
        return libprofile_checkpoint(path);
    __llvm_profile_set_filename(path);
    const int failed = __llvm_profile_write_file();
    __llvm_profile_reset_counters();
    return failed;
}

int main(int count, char **arguments)
{
    enum { TESTS = 1000, CALLS = 100 };
    uint64_t random = 1;
    int64_t elapsed = 0;
    int failed = 0;
    for (int test = 0; test < TESTS && !failed; test++) {
        run_at_random(&random, CALLS);
        char path[4096];
        (void)snprintf(path, sizeof path, "%s/%d.profraw", arguments[count - 1], test);
        const int64_t start = now();
        failed = save(path);
        elapsed += now() - start;
    }
    printf("%lld\n", (long long)elapsed);
    /* No profile at exit, which would be written over the last test's. */
    _Exit(fflush(stdout) || failed);
}
