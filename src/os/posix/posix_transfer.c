/* Reads and writes files, stderr and the program's stdio streams. */
#include "os/posix/posix.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#if defined(__BIONIC__) || defined(__wasi__)
/* No thread can be cancelled. */
#define SET_CANCELLATION(state, old) (void)(old)
#else
#include <pthread.h>
/* A static link against glibc before 2.34 has it only with -pthread. */
extern __typeof__(pthread_setcancelstate) pthread_setcancelstate __attribute__((weak));
#define SET_CANCELLATION(state, old)                                                               \
    (pthread_setcancelstate ? pthread_setcancelstate(state, old) : 0)
#endif

#if defined(PRF_KNOWS_KERNEL) && !defined(SYS_pread)
#define SYS_pread SYS_pread64
#define SYS_pwrite SYS_pwrite64
#endif

/* Transfers end on multiples of this. Larger writes get huge pages of cache, which are slow to
 * allocate in a virtual machine, and unaligned ones get small pages, which are slow too. */
enum { LARGEST_TRANSFER = 1024 * 1024 };

/* A seccomp filter may refuse pread and pwrite; then it takes lseek. */
static long transfer_some(int descriptor, off_t at, uint8_t *data, size_t size, bool writes)
{
    long result = PRF_UNLESS_SANDBOXED(writes ? PRF_WIDE_CALL(pwrite, descriptor, data, size, at)
                                              : PRF_WIDE_CALL(pread, descriptor, data, size, at));
    if ((result != -ENOSYS && result != -EPERM) ||
        prf_error_of(result = PRF_WIDE_CALL(lseek, descriptor, at, SEEK_SET)))
        return result;
    return writes ? PRF_CALL(write, descriptor, data, size)
                  : PRF_CALL(read, descriptor, data, size);
}

static int transfer(const struct prf_file *file, uint64_t at, uint8_t *data, size_t size,
                    bool writes)
{
    static uint8_t zeros[16 * 1024]; /* not const, so that it takes no room in the binary */
    for (size_t done = 0; done < size;) {
        const long moved = transfer_some(
            file->descriptor, (off_t)(at + done), data ? data + done : zeros,
            prf_min(size - done, data ? LARGEST_TRANSFER - (size_t)(at + done) % LARGEST_TRANSFER
                                      : sizeof zeros),
            writes);
        if (moved <= 0)
            return moved ? prf_write_error_of(moved) : EIO;
        done += (size_t)moved;
    }
    return 0;
}

int prf_os_read(const struct prf_file *file, uint64_t at, void *data, size_t size)
{
    return transfer(file, at, data, size, false);
}

int prf_os_write(const struct prf_file *file, uint64_t at, const void *data, size_t size)
{
    return transfer(file, at, (uint8_t *)(uintptr_t)data, size, true);
}

size_t prf_os_receive(const struct prf_file *file, void *data, size_t size)
{
    const long got = PRF_CALL(read, file->descriptor, data, size);
    return got < 0 ? 0 : (size_t)got;
}

int prf_os_send(const struct prf_file *file, const void *data, size_t size)
{
    enum { DELAY_US = 200 };
    for (size_t done = 0; done < size;) {
        const long put = PRF_CALL(write, file->descriptor, (const char *)data + done, size - done);
        if (put > 0) {
            done += (size_t)put;
        } else if (put == -EAGAIN) {
            prf_os_admit_signals(true);
            prf_os_sleep(DELAY_US);
            prf_os_admit_signals(false);
        } else {
            return put ? prf_write_error_of(put) : EIO;
        }
    }
    return 0;
}

static bool is_full(int descriptor)
{
    __attribute__((unused)) struct pollfd query = {descriptor, POLLOUT, 0};
#if defined(__linux__)
    return !PRF_UNLESS_SANDBOXED(PRF_CALL(ppoll, &query, 1, (long[2]){0}));
#elif defined(__wasi__)
    return false; /* it has no signals to let through */
#else
    return !PRF_CALL(poll, &query, 1, 0);
#endif
}

/* Signals are let through only if the write would block: a handler that ran now could not save. */
void prf_os_print_error(const char *text, size_t size)
{
    const bool blocks = is_full(STDERR_FILENO);
    if (blocks)
        prf_os_admit_signals(true);
    for (long put = 1; size && put > 0; text += put, size -= (size_t)put)
        if (prf_write_error_of(put = PRF_CALL(write, STDERR_FILENO, text, size)))
            break;
    if (blocks)
        prf_os_admit_signals(false);
}

int prf_os_stream_descriptor(void *stream)
{
    return fileno(stream);
}

int64_t prf_os_stream_position(void *stream)
{
    return ftello(stream);
}

/* A thread that was cancelled in fwrite or fflush would never release our lock. */
int prf_os_stream_write(void *stream, const void *data, size_t size)
{
    int cancellation = 0;
    SET_CANCELLATION(PTHREAD_CANCEL_DISABLE, &cancellation);
    prf_unpoison(data, size);
    errno = EIO;
    const bool done = data ? fwrite(data, 1, size, stream) == size : fflush(stream) == 0;
    const int error = done ? 0 : prf_write_error_of(-errno);
    SET_CANCELLATION(cancellation, &cancellation);
    return error;
}
