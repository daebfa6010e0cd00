/* Loads the libraries 0.so, 1.so and so on of a directory: loader ACTION COUNT DIRECTORY. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FORKS = 10 };

static bool fork_and_wait(void)
{
    const pid_t child = fork();
    if (!child)
        _exit(0);
    return waitpid(child, NULL, 0) == child;
}

int main(int count, char **arguments)
{
    const bool reloads = strcmp(arguments[1], "reload") == 0;
    for (long i = 0; i < strtol(arguments[2], NULL, 10); i++) {
        char path[4096];
        (void)snprintf(path, sizeof path, "%s/%ld.so", arguments[count - 1], reloads ? 0 : i);
        void *const library = dlopen(path, RTLD_NOW);
        void (*const run)(void) = library ? (void (*)(void))dlsym(library, "run") : NULL;
        if (run)
            run();
        if (!run || (reloads && dlclose(library)))
            return 1;
    }
    for (int i = 0; strcmp(arguments[1], "fork") == 0 && i < FORKS; i++)
        if (!fork_and_wait())
            return 1;
    return 0;
}
