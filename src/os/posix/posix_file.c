/* Opens, describes, resizes, renames and removes files and directories. */
#include "os/posix/posix.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define O_PATH O_RDONLY
#elif defined(__wasi__)
#define O_PATH O_RDONLY
#define fchmod(...) 0 /* files have no permissions */
#define fchmodat(...) 0
#elif defined(PRF_KNOWS_KERNEL) && !defined(SYS_fstatat)
#define SYS_fstatat SYS_newfstatat
#endif

static struct prf_reply reply_to(long result)
{
    const int error = prf_error_of(result);
    return (struct prf_reply){!error                              ? PRF_DONE
                              : error == ENOENT || error == ENXIO ? PRF_ABSENT
                              : error == EEXIST                   ? PRF_PRESENT
                              : error == EACCES || error == EPERM || error == EROFS
                                  ? PRF_FORBIDDEN
                                  : PRF_OTHER_ERROR,
                              error};
}

static long open_path(const char *path, int flags)
{
    return PRF_WIDE_CALL(openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, 0666);
}

static int close_descriptor(long descriptor)
{
    return prf_error_of(PRF_CALL(close, (int)descriptor));
}

static long status_of(long descriptor, struct stat *status)
{
#ifdef PRF_KNOWS_KERNEL
    /* Versions of libc differ in the call behind fstat, and a filter may allow just theirs. */
    extern int libc_fstat(int, struct stat *) __asm__("fstat") __attribute__((weak));
    if (prf_os_is_sandboxed() && libc_fstat)
        return PRF_THROUGH_LIBC(libc_fstat, (int)descriptor, status);
#endif
    return PRF_WIDE_CALL(fstat, (int)descriptor, status);
}

static long path_status(const char *path, bool follow, struct stat *status)
{
    if (!prf_os_is_sandboxed())
        return PRF_WIDE_CALL(fstatat, AT_FDCWD, path, status, follow ? 0 : AT_SYMLINK_NOFOLLOW);
    const long descriptor = open_path(path, O_PATH | (follow ? 0 : O_NOFOLLOW));
    if (descriptor < 0)
        return descriptor;
    const long result = status_of(descriptor, status);
    close_descriptor(descriptor);
    return result;
}

static long fill_info(long result, const struct stat *status, struct prf_file_info *info)
{
    if (!result)
        *info = (struct prf_file_info){.id = {(uint64_t)status->st_dev, status->st_ino},
                                       .size = (uint64_t)status->st_size,
                                       .modified = (uint64_t)status->st_mtim.tv_sec * 1000000000 +
                                                   (uint64_t)status->st_mtim.tv_nsec,
                                       .names = (uint32_t)status->st_nlink,
                                       .regular = S_ISREG(status->st_mode),
                                       .has_holes = status->st_blocks * 512 < status->st_size};
    return result;
}

struct prf_reply prf_os_path_info(const char *path, bool follow, struct prf_file_info *info)
{
    struct stat status = {0};
    return reply_to(fill_info(path_status(path, follow, &status), &status, info));
}

int prf_os_file_info(const struct prf_file *file, struct prf_file_info *info)
{
    struct stat status = {0};
    return prf_error_of(fill_info(status_of(file->descriptor, &status), &status, info));
}

struct prf_reply prf_os_open(const char *path, enum prf_open_mode mode, struct prf_file *file)
{
    enum { OWNER = S_IRUSR | S_IWUSR };
    static const int flags[] = {[PRF_OPEN_EXISTING] = O_RDWR,
                                [PRF_OPEN_NEW] = O_RDWR | O_CREAT | O_EXCL,
                                [PRF_OPEN_EITHER] = O_RDWR | O_CREAT,
                                [PRF_OPEN_TO_READ] = O_RDONLY,
                                [PRF_OPEN_TO_WRITE] = O_WRONLY};
    long descriptor = open_path(path, flags[mode] | O_NONBLOCK);
    /* Another process has a lease on the file. The kernel limits how long we wait for it. */
    if (descriptor == -EWOULDBLOCK) {
        prf_os_admit_signals(true);
        descriptor = open_path(path, flags[mode]);
        prf_os_admit_signals(false);
    }
    /* The program closed a standard stream. What it prints there must not reach our file. */
    if (descriptor >= 0 && descriptor <= STDERR_FILENO) {
        const int low = (int)descriptor;
#ifdef __wasi__
        descriptor = prf_open_again_higher(path, flags[mode]);
#else
        descriptor = PRF_WIDE_CALL(fcntl, low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
#endif
        close_descriptor(low);
    }
    *file = (struct prf_file){(int)descriptor, .write_only = mode == PRF_OPEN_TO_WRITE};
    struct stat status = {0};
    if (descriptor >= 0 && flags[mode] & O_CREAT && !status_of(descriptor, &status) &&
        ~status.st_mode & OWNER)
        (void)PRF_UNLESS_SANDBOXED(
            PRF_CALL(fchmod, file->descriptor, (status.st_mode & 0777) | OWNER));
    return reply_to(descriptor);
}

static bool set_appending(int descriptor, bool appends)
{
    const long flags = PRF_WIDE_CALL(fcntl, descriptor, F_GETFL);
    return flags >= 0 && !(flags & O_APPEND) == appends &&
           !PRF_WIDE_CALL(fcntl, descriptor, F_SETFL, (int)flags ^ O_APPEND);
}

void prf_os_borrow(int descriptor, struct prf_file *file)
{
#ifdef __linux__
    /* Opened anew, the file can be read and has locks of its own. */
    char path[sizeof "/proc/self/fd/4294967295"];
    struct prf_text text = prf_text_in(path, sizeof path);
    prf_text_add(&text, "/proc/self/fd/");
    prf_text_add_number(&text, (uint32_t)descriptor);
    if (!prf_os_open(path, PRF_OPEN_EXISTING, file).error)
        return;
#endif
    *file = (struct prf_file){descriptor, .borrowed = true, .locks = PRF_CLASSIC_LOCKS,
                              .appends = set_appending(descriptor, false)};
}

int prf_os_close(const struct prf_file *file)
{
    if (file->appends)
        set_appending(file->descriptor, true);
    return file->borrowed ? 0 : close_descriptor(file->descriptor);
}

int prf_os_send_to_end(const struct prf_file *file, const void *data, size_t size, size_t *at)
{
    if (!set_appending(file->descriptor, true))
        return prf_os_write(file, *at, data, size);
    const int error = prf_os_send(file, data, size);
    const long end = PRF_WIDE_CALL(lseek, file->descriptor, 0, SEEK_CUR);
    if (!error && end > 0)
        *at = (size_t)end - size;
    return error;
}

int prf_os_resize(const struct prf_file *file, uint64_t size)
{
    return prf_write_error_of(PRF_WIDE_CALL(ftruncate, file->descriptor, (off_t)size));
}

int prf_os_rename(const char *from, const char *to)
{
    return prf_error_of(
        PRF_UNLESS_SANDBOXED(PRF_WIDE_CALL(renameat, AT_FDCWD, from, AT_FDCWD, to)));
}

struct prf_reply prf_os_link(const char *from, const char *to)
{
    return reply_to(PRF_UNLESS_SANDBOXED(PRF_CALL(linkat, AT_FDCWD, from, AT_FDCWD, to, 0)));
}

int prf_os_remove(const char *path)
{
    return prf_error_of(PRF_UNLESS_SANDBOXED(PRF_CALL(unlinkat, AT_FDCWD, path, 0)));
}

struct prf_reply prf_os_make_directory(const char *path, unsigned mode)
{
#ifdef SYS_mkdir
    const long result = PRF_CALL(mkdir, path, (mode_t)mode);
#else
    const long result = PRF_CALL(mkdirat, AT_FDCWD, path, (mode_t)mode);
#endif
    struct stat status = {0};
    if (!result && !path_status(path, true, &status) && ~(unsigned)status.st_mode & mode & S_IRWXU)
        (void)PRF_UNLESS_SANDBOXED(PRF_CALL(
            fchmodat, AT_FDCWD, path, (mode_t)((status.st_mode & 07777) | (mode & S_IRWXU)), 0));
    return reply_to(result);
}
