/* Locks and mappings, through which processes share a file. */
#include "os/posix/posix.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__APPLE__) && !defined(F_OFD_SETLK)
enum { F_OFD_SETLK = 90, F_OFD_SETLKW, F_OFD_GETLK };
#elif !defined(F_OFD_SETLK)
enum { F_OFD_GETLK = 36, F_OFD_SETLK, F_OFD_SETLKW };
#endif

bool prf_os_move_high(struct prf_file *file)
{
    /* F_DUPFD gives EINVAL at or above RLIMIT_NOFILE, so halve the number until it is allowed. */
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

/* The lock that would refuse an exclusive one here. A size of zero means all from `place` on. */
static struct flock conflicting_lock(const struct prf_file *file, uint64_t place, off_t size)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)place, .l_len = size};
    if ((file->locks == PRF_CLASSIC_LOCKS ||
         PRF_WIDE_CALL(fcntl, file->descriptor, F_OFD_GETLK, &lock)) &&
        PRF_WIDE_CALL(fcntl, file->descriptor, F_GETLK, &lock))
        lock.l_type = F_UNLCK;
    return lock;
}

static bool is_this_process(struct flock lock)
{
    return lock.l_type != F_UNLCK && lock.l_pid > 0 && (uint32_t)lock.l_pid == prf_os_process_id();
}

bool prf_os_is_locked(const struct prf_file *file, uint64_t place, bool onward)
{
    const struct flock lock = conflicting_lock(file, place, onward ? 0 : 1);
    return lock.l_type != F_UNLCK && !is_this_process(lock);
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
    return !result || is_this_process(conflicting_lock(file, (uint64_t)lock.l_start, 1)) ? PRF_TAKEN
                                                                                         : PRF_BUSY;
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
    /* Move the descriptor first: that closes the old one, which would drop a classic lock. */
    prf_os_move_high(file);
    return try_lock(file, PRF_CLASSIC_LOCKS, block, lock);
}

bool prf_os_closing_unlocks(void)
{
    return prf_is_only_thread();
}

/* Without MAP_FIXED, `place` is only a hint. */
static int map(int descriptor, uint64_t at, int flags, uintptr_t place, struct prf_span *memory)
{
    const long address = PRF_WIDE_CALL(mmap, (void *)place, memory->size, PROT_READ | PROT_WRITE,
                                       flags, descriptor, (off_t)at);
    if (!prf_error_of(address))
        memory->data = (uint8_t *)address;
    return prf_error_of(address);
}

/* The page cache holds a large file in blocks of many pages, and one fault maps a block, unless it
 * spans two page tables: then each page faults. So align the address like the offset. Overlayfs
 * never does that itself, and ext4 only from the size of a huge page on. */
static int map_aligned(int descriptor, uint64_t at, struct prf_span *memory)
{
    enum { HAS_LARGE_BLOCKS = 256 * 1024 };
    struct prf_span first = *memory;
    const int error = map(descriptor, at, MAP_SHARED, 0, &first);
    const uintptr_t place = (uintptr_t)first.data, excess = (place - (uintptr_t)at) % PRF_HUGE_PAGE;
    if (error || first.size < HAS_LARGE_BLOCKS || !excess ||
        place % PRF_HUGE_PAGE + first.size <= PRF_HUGE_PAGE) {
        *memory = first;
        return error;
    }
    prf_release(&first);
    return map(descriptor, at, MAP_SHARED, place - excess, memory);
}

int prf_os_map(const struct prf_file *file, uint64_t at, struct prf_span *memory)
{
    return memory->data
               ? map(file->descriptor, at, MAP_SHARED | MAP_FIXED, (uintptr_t)memory->data, memory)
               : map_aligned(file->descriptor, at, memory);
}

int prf_os_map_zeros(struct prf_span memory)
{
    return map(-1, 0, MAP_PRIVATE | MAP_ANON | MAP_FIXED, (uintptr_t)memory.data, &memory);
}
