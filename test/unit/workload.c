/* Instrumented, and linked with the sanitized runtime. Each character of the argument is a step: a
 * digit calls that target ten times through a pointer, and a letter calls the runtime. */
#include <libprofile/instr_prof.h>

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;

#define TARGET(number)                                                                             \
    void target##number(void);                                                                     \
    void target##number(void)                                                                      \
    {                                                                                              \
        sink = number;                                                                             \
    }
TARGET(0)
TARGET(1)
TARGET(2)

static void (*volatile targets[])(void) = {target0, target1, target2};

/* Doubles the counts. */
static int merge_own_buffer(void)
{
    const uint64_t size = __llvm_profile_get_size_for_buffer();
    char *const buffer = malloc((size_t)size);
    const int failed = !buffer || __llvm_profile_write_buffer(buffer) ||
                       __llvm_profile_merge_from_buffer(buffer, size);
    free(buffer);
    return failed;
}

/* The child takes the remaining steps, and then the parent does. */
static int fork_and_wait(void)
{
    int status = 0;
    const pid_t child = fork();
    return child < 0 || (child && waitpid(child, &status, 0) != child) || status;
}

static int take_step(char step)
{
    switch (step) {
    case 'w':
        return __llvm_profile_write_file();
    case 'r':
        __llvm_profile_reset_counters();
        return 0;
    case 'b':
        return merge_own_buffer();
    case 'f':
        return fork_and_wait();
    case 's':
        return raise(SIGUSR1);
    case 'x':
        _exit(0);
    default:
        for (int i = 0; i < 10; i++)
            targets[step - '0']();
        return 0;
    }
}

int main(int argc, char **argv)
{
    for (const char *step = argc > 1 ? argv[1] : ""; *step; step++)
        if (take_step(*step))
            return 1;
    return 0;
}
