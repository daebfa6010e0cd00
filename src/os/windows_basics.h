/* The part of os.h in which Windows differs. The C library's headers need not be there. */
#ifndef PRF_WINDOWS_BASICS_H
#define PRF_WINDOWS_BASICS_H

#include "support/support.h"

/* Error numbers are those of GetLastError. These are the nearest to POSIX's. */
enum {
    ENOENT = 2,
    EPERM = 5,
    EBADF = 6,
    ENOMEM = 8,
    EIO = 31,
    ENOLCK = 33,
    ENODEV = 66,
    EINVAL = 87,
    ENOSPC = 112,
    ENOSYS = 120,
    EBUSY = 170,
    ENAMETOOLONG = 206,
    EFBIG = 223,
    EAGAIN = 1237
};

/* What GetLastError reads, in the thread's environment block. */
static inline int *prf_last_error(void)
{
    enum { LAST_ERROR_AT = 0x68 };
    uint8_t *block;
    __asm__("mov %%gs:0x30, %0" : "=r"(block));
    return (int *)(void *)(block + LAST_ERROR_AT);
}
#define errno (*prf_last_error())

static inline bool prf_os_is_separator(char character)
{
    return character == '/' || character == '\\';
}

static inline size_t prf_os_drive_length(const char *path)
{
    return (*path | ' ') >= 'a' && (*path | ' ') <= 'z' && path[1] == ':' ? 2 : 0;
}

bool prf_os_other_threads_are_gone(void);

#endif
