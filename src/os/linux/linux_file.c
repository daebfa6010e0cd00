/* The file and mapping calls that only Linux has. */
#include "os/posix/posix.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>

unsigned prf_os_file_system_flags(const struct prf_file *file)
{
    struct statfs system = {0};
    (void)PRF_UNLESS_SANDBOXED(PRF_WIDE_CALL(fstatfs, file->descriptor, &system));
    switch ((uint32_t)system.f_type) {
    /* Not overlayfs: it maps the file underneath, so a mapping does not keep the lock. */
    case 0xEF53:     /* ext2 to ext4 */
    case 0x58465342: /* XFS */
    case 0x9123683E: /* Btrfs */
    case 0xF2F52010: /* F2FS */
    case 0x2FC12FC1: /* ZFS */
    case 0x01021994: /* tmpfs */
    case 0x858458F6: /* ramfs */
        return PRF_MAPPINGS_KEEP_LOCKS;
    case 0xFF534D42: /* CIFS */
    case 0xFE534D42: /* SMB 2 and 3 */
        return PRF_LOCKS_BAR_WRITES;
    default:
        return 0;
    }
}

bool prf_os_reserve(const struct prf_file *file, uint64_t at, uint64_t size)
{
    return !prf_write_error_of(PRF_UNLESS_SANDBOXED(
        PRF_WIDE_CALL(fallocate, file->descriptor, 0, (off_t)at, (off_t)size)));
}

bool prf_os_can_store(struct prf_span memory)
{
    enum { POPULATE_WRITE = 23 };
    const size_t offset = (uintptr_t)memory.data & (prf_os_page_size() - 1);
    /* EFAULT stands for the SIGBUS that a store would get. Older kernels say EINVAL. */
    return PRF_UNLESS_SANDBOXED(PRF_CALL(madvise, memory.data - offset, memory.size + offset,
                                         POPULATE_WRITE)) != -EFAULT;
}

void prf_prefault(struct prf_span memory, size_t size)
{
    enum { HUGE_PAGES = 14, FEW_PAGES = 3 * 4096 };
    if (size < FEW_PAGES)
        return;
    if (memory.size % PRF_HUGE_PAGE == 0)
        (void)PRF_UNLESS_SANDBOXED(PRF_CALL(madvise, memory.data, memory.size, HUGE_PAGES));
    prf_os_can_store((struct prf_span){memory.data, size});
}

uint64_t prf_os_creation_time(const struct prf_file *file)
{
    enum { BIRTH = 0x800 };
    struct {
        uint32_t mask, before[19];
        uint64_t seconds;
        uint32_t nanoseconds, after[41];
    } status = {0};
#ifdef SYS_statx
    (void)PRF_UNLESS_SANDBOXED(
        PRF_CALL(statx, file->descriptor, "", AT_EMPTY_PATH, BIRTH, &status));
#endif
    return status.mask & BIRTH ? status.seconds * 1000000000 + status.nanoseconds : 0;
}

bool prf_os_touch(const char *path)
{
    return !PRF_UNLESS_SANDBOXED(PRF_WIDE_CALL(utimensat, AT_FDCWD, path, NULL, 0));
}

bool prf_os_set_modified(const struct prf_file *file, uint64_t nanoseconds)
{
    const long times[] = {0, UTIME_OMIT, (long)(nanoseconds / 1000000000),
                          (long)(nanoseconds % 1000000000)};
    return !PRF_UNLESS_SANDBOXED(PRF_CALL(utimensat, file->descriptor, NULL, times, 0));
}

bool prf_os_set_attribute(const struct prf_file *file, const char *name, const void *value,
                          size_t size)
{
    return !PRF_UNLESS_SANDBOXED(PRF_CALL(fsetxattr, file->descriptor, name, value, size, 0));
}

bool prf_os_get_attribute(const struct prf_file *file, const char *name, void *value, size_t size)
{
    return PRF_UNLESS_SANDBOXED(PRF_CALL(fgetxattr, file->descriptor, name, value, size)) ==
           (long)size;
}
