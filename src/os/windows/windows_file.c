/* Opens, describes, renames, reads and writes files on Windows. */
#include "os/windows/windows.h"

#define GENERIC_READ UINT32_C(0x80000000)
#define GENERIC_WRITE UINT32_C(0x40000000)

enum { SHARE_ALL = 7, CREATE_NEW = 1, OPEN_EXISTING = 3, OPEN_ALWAYS = 4, FILE_TYPE_DISK = 1 };

static struct prf_reply reply_to(int error)
{
    switch (error) {
    case 0:
        return (struct prf_reply){PRF_DONE, 0};
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_PIPE_BUSY:
        return (struct prf_reply){PRF_ABSENT, error};
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return (struct prf_reply){PRF_PRESENT, error};
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
    case ERROR_SHARING_VIOLATION:
        return (struct prf_reply){PRF_FORBIDDEN, error};
    default:
        return (struct prf_reply){PRF_OTHER_ERROR, error};
    }
}

/* Retries a sharing violation: a virus scanner or indexer may have the file open for a moment. */
static int open_path(const uint16_t *path, uint32_t access, uint32_t disposition, uint32_t flags,
                     struct prf_file *file)
{
    enum { TRIES = 50, DELAY_MS = 10 };
    for (int tries = 0;; tries++) {
        file->descriptor =
            (int)(intptr_t)CreateFileW(path, access, SHARE_ALL, NULL, disposition, flags, NULL);
        const int error = prf_error_unless(file->descriptor != -1);
        if (error != ERROR_SHARING_VIOLATION || tries == TRIES)
            return error;
        Sleep(DELAY_MS);
    }
}

struct prf_reply prf_os_open(const char *path, enum prf_open_mode mode, struct prf_file *file)
{
    static const struct {
        uint32_t access, disposition;
    } modes[] = {[PRF_OPEN_EXISTING] = {GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING},
                 [PRF_OPEN_NEW] = {GENERIC_READ | GENERIC_WRITE, CREATE_NEW},
                 [PRF_OPEN_EITHER] = {GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS},
                 [PRF_OPEN_TO_READ] = {GENERIC_READ, OPEN_EXISTING},
                 [PRF_OPEN_TO_WRITE] = {GENERIC_WRITE, OPEN_EXISTING}};
    struct prf_wide_path wide = prf_widen_path(path);
    *file = (struct prf_file){-1, .write_only = mode == PRF_OPEN_TO_WRITE};
    const int error =
        wide.error ? wide.error
                   : open_path(wide.text, modes[mode].access, modes[mode].disposition, 0, file);
    prf_release(&wide.memory);
    return reply_to(error);
}

/* Opened anew, the file can be read, and has locks and a position of its own. */
void prf_os_borrow(int descriptor, struct prf_file *file)
{
    *file = (struct prf_file){descriptor, .borrowed = true};
    const int own =
        (int)(intptr_t)ReOpenFile(prf_handle(file), GENERIC_READ | GENERIC_WRITE, SHARE_ALL, 0);
    if (own != -1)
        *file = (struct prf_file){.descriptor = own};
}

int prf_os_close(const struct prf_file *file)
{
    return prf_error_unless(file->borrowed || CloseHandle(prf_handle(file)));
}

static uint64_t join_halves(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

int prf_os_file_info(const struct prf_file *file, struct prf_file_info *info)
{
    enum { DIRECTORY = 0x10, SPARSE = 0x200, COMPRESSED = 0x800, NANOSECONDS_A_TICK = 100 };
    void *const handle = prf_handle(file);
    const uint32_t type = GetFileType(handle);
    struct handle_information plain;
    if (type != FILE_TYPE_DISK) {
        *info = (struct prf_file_info){.id = {type, (uintptr_t)handle}, .names = 1};
        return type ? 0 : EBADF;
    }
    if (!GetFileInformationByHandle(handle, &plain))
        return errno;
    *info = (struct prf_file_info){
        .id = {plain.volume, join_halves(plain.index_high, plain.index_low)},
        .size = join_halves(plain.size_high, plain.size_low),
        .modified = join_halves(plain.written[1], plain.written[0]) * NANOSECONDS_A_TICK,
        .names = plain.links,
        .regular = !(plain.attributes & DIRECTORY),
        .has_holes = (plain.attributes & (SPARSE | COMPRESSED)) != 0};
    /* On ReFS it takes 128 bits to tell files apart. */
    uint64_t id[3];
    if (GetFileInformationByHandleEx(handle, FileIdInfo, id, sizeof id))
        info->id = (struct prf_file_id){id[0] ^ id[2], id[1]};
    return 0;
}

struct prf_reply prf_os_path_info(const char *path, bool follow, struct prf_file_info *info)
{
    enum { READ_ATTRIBUTES = 0x80, DIRECTORIES_TOO = 0x02000000, THE_LINK_ITSELF = 0x00200000 };
    struct prf_wide_path wide = prf_widen_path(path);
    struct prf_file file = {0};
    int error = wide.error;
    /* Opening a pipe would use up its reader's one connection. Callers ask about "/" to notice a
     * chroot, which a change of drive must not look like. */
    if (wide.is_device || (path[0] == '/' && !path[1])) {
        *info = (struct prf_file_info){.names = 1};
    } else if (!error &&
               !(error = open_path(wide.text, READ_ATTRIBUTES, OPEN_EXISTING,
                                   DIRECTORIES_TOO | (follow ? 0 : THE_LINK_ITSELF), &file))) {
        error = prf_os_file_info(&file, info);
        prf_os_close(&file);
    }
    prf_release(&wide.memory);
    return reply_to(error);
}

struct prf_reply prf_os_make_directory(const char *path, unsigned mode)
{
    (void)mode;
    struct prf_wide_path wide = prf_widen_path(path);
    const int error = wide.error ? wide.error : prf_error_unless(CreateDirectoryW(wide.text, NULL));
    prf_release(&wide.memory);
    return reply_to(error);
}

int prf_os_working_directory(char *path, size_t capacity)
{
    struct prf_span wide = prf_allocate(PRF_MAX_WIDE * sizeof(uint16_t));
    const int error = wide.data
                          ? prf_error_unless(GetCurrentDirectoryW(PRF_MAX_WIDE, prf_wide(wide)) &&
                                             prf_narrow(prf_wide(wide), path, capacity))
                          : ENOMEM;
    prf_release(&wide);
    return error;
}

int prf_os_remove(const char *path)
{
    struct prf_wide_path wide = prf_widen_path(path);
    const int error = wide.error ? wide.error : prf_error_unless(DeleteFileW(wide.text));
    prf_release(&wide.memory);
    return error;
}

static int rename_or_link(const char *from, const char *to, bool keep_old)
{
    enum { REPLACE_EXISTING = 1 };
    struct prf_wide_path source = prf_widen_path(from), target = prf_widen_path(to);
    int error = source.error ? source.error : target.error;
    if (!error)
        error =
            prf_error_unless(keep_old ? CreateHardLinkW(target.text, source.text, NULL)
                                      : MoveFileExW(source.text, target.text, REPLACE_EXISTING));
    prf_release(&source.memory);
    prf_release(&target.memory);
    return error;
}

int prf_os_rename(const char *from, const char *to)
{
    return rename_or_link(from, to, false);
}

struct prf_reply prf_os_link(const char *from, const char *to)
{
    return reply_to(rename_or_link(from, to, true));
}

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

/* A mapped file cannot be truncated, so it gets zeros instead, which readers skip. They go in from
 * the end: if we are killed meanwhile, the old header still covers the remaining bytes. */
int prf_os_resize(const struct prf_file *file, uint64_t size)
{
    int error = prf_error_unless(
        SetFileInformationByHandle(prf_handle(file), FileEndOfFileInfo, &size, sizeof size));
    struct prf_file_info info = {0};
    if (error != ERROR_USER_MAPPED_FILE || !size || prf_os_file_info(file, &info))
        return error;
    for (error = 0; !error && info.size > size;) {
        const uint64_t at = size + (info.size - size - 1) / sizeof zeros * sizeof zeros;
        error = prf_os_write(file, at, NULL, info.size - at);
        info.size = at;
    }
    return error;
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
