/* Files and their names. */
#include "os/windows.h"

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
        return (struct prf_reply){PRF_TROUBLE, error};
    }
}

/* A virus scanner or an indexer may have the file to itself for a moment. */
static int open_with(const uint16_t *path, uint32_t access, uint32_t disposition, uint32_t flags,
                     struct prf_file *file)
{
    enum { NAPS = 50, NAP_MS = 10 };
    for (int naps = 0;; naps++) {
        file->descriptor =
            (int)(intptr_t)CreateFileW(path, access, SHARE_ALL, NULL, disposition, flags, NULL);
        const int error = prf_error_unless(file->descriptor != -1);
        if (error != ERROR_SHARING_VIOLATION || naps == NAPS)
            return error;
        Sleep(NAP_MS);
    }
}

struct prf_reply prf_os_open(const char *path, enum prf_open_mode mode, struct prf_file *file)
{
    static const struct {
        uint32_t access, disposition;
    } ways[] = {[PRF_OPEN_EXISTING] = {GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING},
                [PRF_OPEN_NEW] = {GENERIC_READ | GENERIC_WRITE, CREATE_NEW},
                [PRF_OPEN_EITHER] = {GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS},
                [PRF_OPEN_TO_READ] = {GENERIC_READ, OPEN_EXISTING},
                [PRF_OPEN_TO_WRITE] = {GENERIC_WRITE, OPEN_EXISTING}};
    struct prf_wide_path wide = prf_widen_path(path);
    *file = (struct prf_file){-1, .write_only = mode == PRF_OPEN_TO_WRITE};
    const int error =
        wide.error ? wide.error
                   : open_with(wide.text, ways[mode].access, ways[mode].disposition, 0, file);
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

static uint64_t joined(uint32_t high, uint32_t low)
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
    *info = (struct prf_file_info){.id = {plain.volume, joined(plain.index_high, plain.index_low)},
                                   .size = joined(plain.size_high, plain.size_low),
                                   .modified = joined(plain.written[1], plain.written[0]) *
                                               NANOSECONDS_A_TICK,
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
    /* Opening a pipe would use up its reader's turn. And the root is asked after to notice a change
     * of root, which a change of drive is not. */
    if (wide.is_device || (path[0] == '/' && !path[1])) {
        *info = (struct prf_file_info){.names = 1};
    } else if (!error &&
               !(error = open_with(wide.text, READ_ATTRIBUTES, OPEN_EXISTING,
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

static int give_name(const char *from, const char *to, bool keep_old)
{
    enum { REPLACE_EXISTING = 1 };
    struct prf_wide_path old = prf_widen_path(from), fresh = prf_widen_path(to);
    int error = old.error ? old.error : fresh.error;
    if (!error)
        error = prf_error_unless(keep_old ? CreateHardLinkW(fresh.text, old.text, NULL)
                                          : MoveFileExW(old.text, fresh.text, REPLACE_EXISTING));
    prf_release(&old.memory);
    prf_release(&fresh.memory);
    return error;
}

int prf_os_rename(const char *from, const char *to)
{
    return give_name(from, to, false);
}

struct prf_reply prf_os_link(const char *from, const char *to)
{
    return reply_to(give_name(from, to, true));
}
