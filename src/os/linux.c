#include "os/posix.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

int prf_os_reserve(const struct prf_file *file, uint64_t at, uint64_t size)
{
    int result;
    PRF_RETRY(result, fallocate(file->descriptor, 0, (off_t)at, (off_t)size));
    if (result == 0)
        return 0;
    return errno == ENOSYS || errno == EINVAL ? ENOTSUP : prf_posix_write_error();
}

/* A mapping holds its open file, and so the locks, with no descriptor for the program to meet. */
int prf_os_pin(const struct prf_file *file, struct prf_span *pin)
{
    void *const address = mmap(NULL, 1, PROT_NONE, MAP_SHARED, file->descriptor, 0);
    if (address == MAP_FAILED)
        return errno;
    *pin = (struct prf_span){address, 1};
    return 0;
}

int prf_os_prepare_stores(struct prf_span memory)
{
    const size_t offset = (uintptr_t)memory.data & (prf_os_page_size() - 1);
    int result;
    PRF_RETRY(result, madvise(memory.data - offset, memory.size + offset, MADV_POPULATE_WRITE));
    /* EFAULT stands for the SIGBUS that a store would get. Older kernels say EINVAL. */
    return result && errno == EFAULT ? ENOSPC : 0;
}

const char *prf_os_trusted_variable(const char *name)
{
    return secure_getenv(name);
}

void prf_os_set_note(const struct prf_file *file, const char *name, const void *note, size_t size)
{
    fsetxattr(file->descriptor, name, note, size, 0);
}

bool prf_os_get_note(const struct prf_file *file, const char *name, void *note, size_t size)
{
    return fgetxattr(file->descriptor, name, note, size) == (ssize_t)size;
}

static const char signature_name[] = "user.libprofile.run";

struct signature {
    uint64_t process, nanoseconds;
};

void prf_os_sign(const struct prf_file *file)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_BOOTTIME, &now);
    const struct signature signature = {prf_os_process_id(),
                                        (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec};
    prf_os_set_note(file, signature_name, &signature, sizeof signature);
}

void prf_os_unsign(const struct prf_file *file)
{
    fremovexattr(file->descriptor, signature_name);
}

/* When this process was forked, which exec does not change. UINT64_MAX without /proc. */
static uint64_t start_in_nanoseconds(void)
{
    enum { FIELDS_AFTER_NAME = 20 };
    struct prf_file file;
    if (prf_os_open("/proc/self/stat", PRF_OPEN_TO_READ, &file))
        return UINT64_MAX;
    char text[512] = "";
    const ssize_t size = read(file.descriptor, text, sizeof text - 1);
    prf_os_close(&file);
    const char *field = size > 0 ? strrchr(text, ')') : NULL;
    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return UINT64_MAX;
    return strtoull(field, NULL, 10) * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool prf_os_is_signed_by_us(const struct prf_file *file)
{
    struct signature signature;
    struct timespec now = {0};
    if (!prf_os_get_note(file, signature_name, &signature, sizeof signature) ||
        signature.process != prf_os_process_id() || clock_gettime(CLOCK_BOOTTIME, &now))
        return false;
    /* The times tell us from an earlier process with our id, in this boot or another. */
    return start_in_nanoseconds() <= signature.nanoseconds &&
           signature.nanoseconds / 1000000000 <= (uint64_t)now.tv_sec;
}
