/* Saves counts many times over: steps reset|rename|fork SHARE. */
#include "module.h"

#include <libprofile/instr_prof.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS = 20 };

static int run_in_child(const char *share)
{
    const pid_t child = fork();
    if (!child) {
        run_functions(share);
        exit(0);
    }
    return waitpid(child, NULL, 0) != child;
}

static int run_and_write(const char *share)
{
    run_functions(share);
    const int failed = __llvm_profile_write_file();
    __llvm_profile_reset_counters();
    return failed;
}

int main(int count, char **arguments)
{
    const char *const action = arguments[1], *const share = arguments[count - 1];
    static char name[4096];
    for (int step = 0; step < STEPS; step++) {
        (void)snprintf(name, sizeof name, "%s-%d.profraw", getenv("LLVM_PROFILE_FILE"), step);
        if (strcmp(action, "rename") == 0)
            __llvm_profile_set_filename(name);
        if (strcmp(action, "fork") == 0 ? run_in_child(share) : run_and_write(share))
            return 1;
    }
    return 0;
}
