/* Bytes to and from files and the program's streams. */
#include "os/windows.h"

enum { LARGEST_TRANSFER = 16 * 1024 * 1024, FILE_BEGIN = 0, FILE_CURRENT = 1 };

static uint8_t zeros[16 * 1024]; /* not const, so that it takes no room in the binary */

static int transfer(const struct prf_file *file, uint64_t at, uint8_t *data, size_t size,
                    bool writes)
{
    void *const handle = prf_handle(file);
    /* Even a transfer at an offset moves the position, which may be the program's. */
    int64_t position = 0;
    const bool restores = file->borrowed && SetFilePointerEx(handle, 0, &position, FILE_CURRENT);
    int error = 0;
    for (size_t done = 0; done < size && !error;) {
        struct overlapped place = {.offset = at + done};
        const uint32_t piece =
            (uint32_t)prf_min(size - done, data ? LARGEST_TRANSFER : sizeof zeros);
        uint8_t *const bytes = data ? data + done : zeros;
        uint32_t moved = 0;
        error = prf_error_unless(writes ? WriteFile(handle, bytes, piece, &moved, &place)
                                        : ReadFile(handle, bytes, piece, &moved, &place));
        error = error || moved ? error : EIO;
        done += moved;
    }
    if (restores)
        SetFilePointerEx(handle, position, NULL, FILE_BEGIN);
    return error;
}

int prf_os_read(const struct prf_file *file, uint64_t at, void *data, size_t size)
{
    return transfer(file, at, data, size, false);
}

int prf_os_write(const struct prf_file *file, uint64_t at, const void *data, size_t size)
{
    return transfer(file, at, (uint8_t *)(uintptr_t)data, size, true);
}

/* A file that is mapped cannot be cut. Zeros after a profile do as well, and they go in from the
 * end, so that a header hides what is left until the last. */
int prf_os_resize(const struct prf_file *file, uint64_t size)
{
    int error = prf_error_unless(
        SetFileInformationByHandle(prf_handle(file), FileEndOfFileInfo, &size, sizeof size));
    struct prf_file_info info;
    if (error != ERROR_USER_MAPPED_FILE || !size || prf_os_file_info(file, &info))
        return error;
    for (error = 0; !error && info.size > size;) {
        const uint64_t at = size + (info.size - size - 1) / sizeof zeros * sizeof zeros;
        error = prf_os_write(file, at, NULL, info.size - at);
        info.size = at;
    }
    return error;
}

size_t prf_os_receive(const struct prf_file *file, void *data, size_t size)
{
    uint32_t got = 0;
    ReadFile(prf_handle(file), data, (uint32_t)prf_min(size, LARGEST_TRANSFER), &got, NULL);
    return got;
}

int prf_os_send(const struct prf_file *file, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        uint32_t put = 0;
        if (!WriteFile(prf_handle(file), (const uint8_t *)data + done,
                       (uint32_t)prf_min(size - done, LARGEST_TRANSFER), &put, NULL))
            return errno;
        if (!put)
            return EIO;
        done += put;
    }
    return 0;
}

int prf_os_send_to_end(const struct prf_file *file, const void *data, size_t size, size_t *at)
{
    struct overlapped the_end = {.offset = UINT64_MAX};
    uint32_t put = 0;
    int64_t end = 0;
    if (size > UINT32_MAX)
        return EFBIG;
    if (!WriteFile(prf_handle(file), data, (uint32_t)size, &put, &the_end))
        return errno;
    if (SetFilePointerEx(prf_handle(file), 0, &end, FILE_CURRENT) && (size_t)end >= size)
        *at = (size_t)end - size;
    return put == size ? 0 : ENOSPC;
}

const struct prf_stdio *prf_stdio;

int prf_os_stream_descriptor(void *stream)
{
    return (int)prf_stdio->handle(stream);
}

int64_t prf_os_stream_position(void *stream)
{
    return prf_stdio->position(stream);
}

int prf_os_stream_write(void *stream, const void *data, size_t size)
{
    errno = 0;
    if (prf_stdio->write(stream, data, size))
        return 0;
    return errno ? errno : EIO;
}
