/* What WASI has in place of a process, and of the parts of POSIX that it lacks. */
#include "os/posix/posix.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

/* WASI has no process id, so each instance draws a random one. It has no locks either, so only
 * names that differ by %p let instances write at the same time. */
uint32_t prf_os_process_id(void)
{
    static uint32_t id;
    if (!id) {
        struct timespec now = {0};
        uint32_t drawn = 0;
        if (PRF_CALL(getentropy, &drawn, sizeof drawn))
            PRF_CALL(clock_gettime, CLOCK_REALTIME, &now);
        id = (drawn + (uint32_t)now.tv_sec + (uint32_t)now.tv_nsec) % INT32_MAX + 1;
    }
    return id;
}

/* The host's pages cannot be seen, and no file is mapped. */
size_t prf_os_page_size(void)
{
    return 4096;
}

uint32_t prf_os_sleep(uint32_t microseconds)
{
    return PRF_CALL(usleep, microseconds) ? 0 : microseconds;
}

const char *prf_os_live_obstacle(void)
{
    return "WASI cannot map a file";
}

/* An instance is one module. */
bool prf_is_main_program(const void *image)
{
    (void)image;
    return true;
}

int prf_write_error_of(long result)
{
    return prf_error_of(result);
}

/* WASI has no F_DUPFD, so this opens the file until the descriptor is above stderr. */
long prf_open_again_higher(const char *path, int flags)
{
    long opened[STDERR_FILENO + 1];
    size_t last = 0;
    while ((opened[last] = PRF_CALL(open, path, flags & ~O_EXCL)) >= 0 &&
           opened[last] <= STDERR_FILENO && last < STDERR_FILENO)
        last++;
    for (size_t i = 0; i < last; i++)
        PRF_CALL(close, (int)opened[i]);
    return opened[last];
}
