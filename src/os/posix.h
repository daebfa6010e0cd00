/* Shared by the POSIX implementations. */
#ifndef PRF_OS_POSIX_H
#define PRF_OS_POSIX_H

#include "os/os.h"

#include <signal.h>

/* Runs a call that returns -1 on failure until it is not interrupted. */
#define PRF_RETRY(result, call)                                                                    \
    do {                                                                                           \
        (result) = (call);                                                                         \
    } while ((result) == -1 && errno == EINTR)

/* Returns errno. Some errors come with a signal, which is blocked now but would kill the program
 * later; this takes it away. */
int prf_posix_write_error(void);

#endif
