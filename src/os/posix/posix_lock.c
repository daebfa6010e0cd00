#include "os/posix/posix.h"

#include <fcntl.h>
#include <unistd.h>

#if defined(__APPLE__) && !defined(F_OFD_SETLK)
enum { F_OFD_SETLK = 90, F_OFD_SETLKW, F_OFD_GETLK };
#elif !defined(F_OFD_SETLK)
enum { F_OFD_GETLK = 36, F_OFD_SETLK, F_OFD_SETLKW };
#endif

bool prf_os_move_high(struct prf_file *file)
{
    /* Only the upper part of a small allowance is tried, so that the rest stays the program's. */
    long high = -EINVAL;
    for (int least = 512; !file->is_high && !file->borrowed && high == -EINVAL && least >= 8;
         least /= 2)
        high = PRF_WIDE_CALL(fcntl, file->descriptor, F_DUPFD_CLOEXEC, least);
    if (high >= 0) {
        prf_os_close(file);
        file->descriptor = (int)high;
        file->is_high = true;
    }
    return file->is_high;
}

/* What would stand in the way of an exclusive lock. A size of zero has no end. */
static struct flock obstacle(const struct prf_file *file, uint64_t place, off_t size)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)place, .l_len = size};
    if ((file->locks == PRF_CLASSIC_LOCKS ||
         PRF_WIDE_CALL(fcntl, file->descriptor, F_OFD_GETLK, &lock)) &&
        PRF_WIDE_CALL(fcntl, file->descriptor, F_GETLK, &lock))
        lock.l_type = F_UNLCK;
    return lock;
}

static bool is_programs(struct flock lock)
{
    return lock.l_type != F_UNLCK && lock.l_pid > 0 && (uint32_t)lock.l_pid == prf_os_process_id();
}

static bool is_anothers(struct flock lock)
{
    return lock.l_type != F_UNLCK && !is_programs(lock);
}

bool prf_os_is_locked(const struct prf_file *file, uint64_t place)
{
    return is_anothers(obstacle(file, place, 1));
}

bool prf_os_is_locked_from(const struct prf_file *file, uint64_t first)
{
    return is_anothers(obstacle(file, first, 0));
}

static enum prf_locking try_lock(struct prf_file *file, enum prf_lock_kind kind, bool block,
                                 struct flock lock)
{
    const int command = kind == PRF_CLASSIC_LOCKS ? (block ? F_SETLKW : F_SETLK)
                                                  : (block ? F_OFD_SETLKW : F_OFD_SETLK);
    const long result = PRF_WIDE_CALL(fcntl, file->descriptor, command, &lock);
    if (result && result != -EAGAIN && result != -EACCES)
        return PRF_UNSUPPORTED;
    file->locks = (uint8_t)kind;
    return !result || is_programs(obstacle(file, (uint64_t)lock.l_start, 1)) ? PRF_TAKEN : PRF_BUSY;
}

enum prf_locking prf_os_lock(struct prf_file *file, uint64_t place, enum prf_lock_mode mode,
                             bool block)
{
    static const short types[] = {
        [PRF_UNLOCKED] = F_UNLCK, [PRF_SHARED] = F_RDLCK, [PRF_EXCLUSIVE] = F_WRLCK};
    const struct flock lock = {.l_type = types[mode], .l_start = (off_t)place, .l_len = 1};
    if (file->locks)
        return try_lock(file, file->locks, block, lock);
    const enum prf_locking locking = try_lock(file, PRF_OPEN_FILE_LOCKS, block, lock);
    if (locking != PRF_UNSUPPORTED)
        return locking;
    /* Once the file has a classic lock, moving it would drop that. */
    prf_os_move_high(file);
    return try_lock(file, PRF_CLASSIC_LOCKS, block, lock);
}
