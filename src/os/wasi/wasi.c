/* What WASI has in place of a process, and of the parts of POSIX that it lacks. */
#include "os/posix/posix.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

/* There is none, so each instance draws one. With no locks, names that differ by %p are the only
 * way for instances to write at the same time. */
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

int prf_os_working_directory(char *path, size_t capacity)
{
    return getcwd(path, capacity) ? 0 : errno;
}

bool prf_os_is_set_id(void)
{
    return false;
}

uint32_t prf_os_sleep(uint32_t microseconds)
{
    return PRF_CALL(usleep, microseconds) ? 0 : microseconds;
}

/* No child could inherit it. */
bool prf_os_add_variable(const char *name, bool use_setenv)
{
    (void)name, (void)use_setenv;
    return false;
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

bool prf_os_runs_in_main_program(void)
{
    return true;
}

void *prf_os_find_anchored(void)
{
    return NULL;
}

int prf_write_error_of(long result)
{
    return prf_error_of(result);
}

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

/* Nothing is known of a file system. */
unsigned prf_os_file_system_flags(const struct prf_file *file)
{
    (void)file;
    return 0;
}

/* A module's file cannot be found. */
const char *prf_os_module_path(const void *image)
{
    (void)image;
    return NULL;
}

/* No file can be locked, so each process takes itself to be alone with its files. To answer
 * PRF_UNSUPPORTED would give every run after the first a sibling and a warning. */
enum prf_locking prf_os_lock(struct prf_file *file, uint64_t place, enum prf_lock_mode mode,
                             bool block)
{
    (void)file, (void)place, (void)mode, (void)block;
    return PRF_TAKEN;
}

bool prf_os_is_locked(const struct prf_file *file, uint64_t place)
{
    (void)file, (void)place;
    return false;
}

bool prf_os_is_locked_from(const struct prf_file *file, uint64_t first)
{
    (void)file, (void)first;
    return false;
}

bool prf_os_closing_unlocks(void)
{
    return true;
}

/* With no lock to keep, no file stays open. */
bool prf_os_move_high(struct prf_file *file)
{
    (void)file;
    return false;
}

/* No file can be mapped. */
int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory)
{
    (void)file, (void)at, (void)memory;
    return ENOSYS;
}

int prf_os_map_zeros(struct prf_span memory)
{
    (void)memory;
    return ENOSYS;
}
