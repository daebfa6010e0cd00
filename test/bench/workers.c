/* A pre-fork server whose workers are all alive at once, and each run 1% of it: workers COUNT. */
#include "module.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    int go[2], up[2];
    char byte = 0;
    if (pipe(go) || pipe(up))
        return 1;
    run_functions("stretches");
    for (long i = strtol(arguments[count - 1], NULL, 10); i > 0; i--) {
        if (!fork()) {
            if (close(go[1]) || write(up[1], &byte, 1) != 1 || read(go[0], &byte, 1))
                _exit(1);
            run_functions("random");
            exit(0);
        }
        if (read(up[0], &byte, 1) != 1)
            return 1;
    }
    close(go[1]);
    int status = 0;
    while (!status && wait(&status) > 0) {
    }
    return status != 0;
}
