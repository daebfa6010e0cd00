#include "os/posix.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#ifndef F_OFD_SETLK
enum { F_OFD_SETLK = 90, F_OFD_GETLK = 92 };
#endif
#endif

/* Larger writes get huge pages of cache, which are slow to come by in a virtual machine. */
enum { LARGEST_WRITE = 1024 * 1024 };

enum { SEND_TIMEOUT_MS = 10000, OWNER_READ_WRITE = S_IRUSR | S_IWUSR };

static int error_of(int result)
{
    return result == -1 ? errno : 0;
}

int prf_os_open(const char *path, enum prf_open_mode mode, struct prf_file *file)
{
    static const int flags[] = {
        [PRF_OPEN_EXISTING] = O_RDWR,
        [PRF_OPEN_NEW] = O_RDWR | O_CREAT | O_EXCL,
        [PRF_OPEN_EITHER] = O_RDWR | O_CREAT,
        [PRF_OPEN_TO_READ] = O_RDONLY,
        [PRF_OPEN_TO_EMPTY] = O_WRONLY | O_TRUNC,
        [PRF_OPEN_TO_STREAM] = O_WRONLY,
    };
    int descriptor;
    PRF_RETRY(descriptor, open(path, flags[mode] | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666));
    if (descriptor == -1)
        return errno;
    /* The program closed a standard stream. What it prints there must not reach our file. */
    if (descriptor <= STDERR_FILENO) {
        const int low = descriptor;
        descriptor = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        const int error = error_of(descriptor);
        close(low);
        if (error)
            return error;
    }
    struct stat status;
    if (flags[mode] & O_CREAT && fstat(descriptor, &status) == 0 &&
        (status.st_mode & OWNER_READ_WRITE) != OWNER_READ_WRITE)
        fchmod(descriptor, (status.st_mode & 0777) | OWNER_READ_WRITE);
    *file = (struct prf_file){.descriptor = descriptor};
    return 0;
}

void prf_os_borrow(int descriptor, struct prf_file *file)
{
#ifdef __linux__
    /* Opened anew, the file can be read and has locks of its own. */
    char path[] = "/proc/self/fd/0123456789";
    size_t length = sizeof "/proc/self/fd/" - 1;
    for (int rest = descriptor; length++, rest >= 10;)
        rest /= 10;
    path[length] = '\0';
    for (int rest = descriptor; path[length - 1] != '/'; rest /= 10)
        path[--length] = (char)('0' + rest % 10);
    if (prf_os_open(path, PRF_OPEN_EXISTING, file) == 0)
        return;
#endif
    const int flags = fcntl(descriptor, F_GETFL);
    *file = (struct prf_file){descriptor, true, flags != -1 && flags & O_APPEND};
    if (file->appends)
        fcntl(descriptor, F_SETFL, flags & ~O_APPEND);
}

int prf_os_close(const struct prf_file *file)
{
    if (file->appends)
        fcntl(file->descriptor, F_SETFL, fcntl(file->descriptor, F_GETFL) | O_APPEND);
    /* An interrupted close has closed, and must not be repeated. */
    return file->borrowed || close(file->descriptor) == 0 || errno == EINTR ? 0 : errno;
}

static int convert(int result, const struct stat *status, struct prf_file_info *info)
{
    if (result == -1)
        return errno;
    *info = (struct prf_file_info){.id = {(uint64_t)status->st_dev, status->st_ino},
                                   .size = (uint64_t)status->st_size,
                                   .modified = (uint64_t)status->st_mtim.tv_sec * 1000000000 +
                                               (uint64_t)status->st_mtim.tv_nsec,
                                   .regular = S_ISREG(status->st_mode),
                                   .unlinked = status->st_nlink == 0,
                                   .has_holes = status->st_blocks * 512 < status->st_size};
    return 0;
}

int prf_os_path_info(const char *path, struct prf_file_info *info)
{
    struct stat status;
    int result;
    PRF_RETRY(result, stat(path, &status));
    return convert(result, &status, info);
}

int prf_os_file_info(const struct prf_file *file, struct prf_file_info *info)
{
    struct stat status;
    int result;
    PRF_RETRY(result, fstat(file->descriptor, &status));
    return convert(result, &status, info);
}

int prf_os_read(const struct prf_file *file, uint64_t at, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got;
        PRF_RETRY(got,
                  pread(file->descriptor, (uint8_t *)data + done, size - done, (off_t)(at + done)));
        if (got <= 0)
            return got ? errno : EIO;
        done += (size_t)got;
    }
    return 0;
}

int prf_os_write(const struct prf_file *file, uint64_t at, const void *data, size_t size)
{
    static uint8_t zeros[4096]; /* not const, so that it takes no room in the binary */
    for (size_t done = 0; done < size;) {
        const uint8_t *const from = data ? (const uint8_t *)data + done : zeros;
        const size_t wanted = prf_min(size - done, data ? LARGEST_WRITE : sizeof zeros);
        ssize_t put;
        PRF_RETRY(put, pwrite(file->descriptor, from, wanted, (off_t)(at + done)));
        if (put <= 0)
            return put ? prf_posix_write_error() : EIO;
        done += (size_t)put;
    }
    return 0;
}

int prf_os_send(const struct prf_file *file, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put;
        PRF_RETRY(put, write(file->descriptor, (const uint8_t *)data + done, size - done));
        if (put > 0) {
            done += (size_t)put;
            continue;
        }
        if (put == 0 || errno != EAGAIN)
            return put ? prf_posix_write_error() : EIO;
        struct pollfd ready = {.fd = file->descriptor, .events = POLLOUT};
        if (poll(&ready, 1, SEND_TIMEOUT_MS) == 0)
            return ETIMEDOUT;
    }
    return 0;
}

int prf_os_resize(const struct prf_file *file, uint64_t size)
{
    int result;
    PRF_RETRY(result, ftruncate(file->descriptor, (off_t)size));
    return result ? prf_posix_write_error() : 0;
}

int prf_os_set_modified(const struct prf_file *file, uint64_t nanoseconds)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {.tv_sec = (time_t)(nanoseconds / 1000000000),
                                      .tv_nsec = (long)(nanoseconds % 1000000000)}};
    return error_of(futimens(file->descriptor, times));
}

int prf_os_rename(const char *from, const char *to)
{
    int result;
    PRF_RETRY(result, rename(from, to));
    return error_of(result);
}

int prf_os_link(const char *from, const char *to)
{
    int result;
    PRF_RETRY(result, link(from, to));
    return error_of(result);
}

int prf_os_remove(const char *path)
{
    int result;
    PRF_RETRY(result, unlink(path));
    return error_of(result);
}

int prf_os_make_directory(const char *path, unsigned mode)
{
    int result;
    PRF_RETRY(result, mkdir(path, (mode_t)mode));
    if (result)
        return errno;
    struct stat status;
    if (stat(path, &status) == 0 && ~(unsigned)status.st_mode & mode & S_IRWXU)
        chmod(path, (mode_t)((status.st_mode & 07777) | (mode & S_IRWXU)));
    return 0;
}

int prf_os_working_directory(char *path, size_t capacity)
{
    return getcwd(path, capacity) ? 0 : errno;
}

/* Locks of an open file serve threads and modules as well as processes. A borrowed file may be
 * open in other processes, so it gets the older kind, which belong to the process. */
int prf_os_lock(const struct prf_file *file, uint64_t place, enum prf_lock_mode mode)
{
    static const short types[] = {
        [PRF_UNLOCKED] = F_UNLCK, [PRF_SHARED] = F_RDLCK, [PRF_EXCLUSIVE] = F_WRLCK};
    struct flock lock = {.l_type = types[mode], .l_start = (off_t)place, .l_len = 1};
    int result;
    PRF_RETRY(result, fcntl(file->descriptor, file->borrowed ? F_SETLK : F_OFD_SETLK, &lock));
    if (result == 0)
        return 0;
    return errno == EAGAIN || errno == EACCES ? EAGAIN : ENOLCK;
}

bool prf_os_lock_is_held(const struct prf_file *file, uint64_t place)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)place, .l_len = 1};
    int result;
    PRF_RETRY(result, fcntl(file->descriptor, file->borrowed ? F_GETLK : F_OFD_GETLK, &lock));
    return result == 0 && lock.l_type != F_UNLCK;
}

size_t prf_os_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory)
{
    void *const address =
        mmap(memory->data, memory->size, PROT_READ | PROT_WRITE,
             MAP_SHARED | (memory->data ? MAP_FIXED : 0), file->descriptor, (off_t)at);
    if (address == MAP_FAILED)
        return errno;
    memory->data = address;
    return 0;
}

int prf_os_map_zeros(struct prf_span memory)
{
    const int flags = MAP_PRIVATE | MAP_ANON | MAP_FIXED;
    return mmap(memory.data, memory.size, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED
               ? errno
               : 0;
}

int prf_os_stream_descriptor(void *stream)
{
    return fileno(stream);
}

int64_t prf_os_stream_position(void *stream)
{
    return ftello(stream);
}

int prf_os_stream_write(void *stream, const void *data, size_t size)
{
    errno = EIO;
    return fwrite(data, 1, size, stream) == size ? 0 : prf_posix_write_error();
}

int prf_os_stream_flush(void *stream)
{
    return fflush(stream) == 0 ? 0 : prf_posix_write_error();
}
