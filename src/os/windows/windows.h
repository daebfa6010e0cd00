/* The calls of kernel32 that we make, declared here so that no SDK is needed, and what the files of
 * the Windows port share. */
#ifndef PRF_WINDOWS_H
#define PRF_WINDOWS_H

#include "os/features.h"

#define KERNEL32 __attribute__((dllimport))

enum {
    ERROR_FILE_NOT_FOUND = 2,
    ERROR_PATH_NOT_FOUND = 3,
    ERROR_ACCESS_DENIED = 5,
    ERROR_WRITE_PROTECT = 19,
    ERROR_SHARING_VIOLATION = 32,
    ERROR_LOCK_VIOLATION = 33,
    ERROR_FILE_EXISTS = 80,
    ERROR_ALREADY_EXISTS = 183,
    ERROR_PIPE_BUSY = 231,
    ERROR_USER_MAPPED_FILE = 1224
};

/* Only the lower half of a handle matters, so a descriptor holds one. */
static inline void *prf_handle(const struct prf_file *file)
{
    return (void *)(intptr_t)file->descriptor;
}

static inline int prf_error_unless(int succeeded)
{
    return succeeded ? 0 : errno;
}

KERNEL32 int CloseHandle(void *handle);
KERNEL32 void *GetCurrentProcess(void);
KERNEL32 void Sleep(uint32_t milliseconds);

/* Files */

struct overlapped {
    uintptr_t status, size;
    uint64_t offset;
    void *event;
};

struct handle_information {
    uint32_t attributes, created[2], accessed[2], written[2], volume;
    uint32_t size_high, size_low, links, index_high, index_low;
};

enum { FileEndOfFileInfo = 6, FileRemoteProtocolInfo = 13, FileIdInfo = 18 };

KERNEL32 void *CreateFileW(const uint16_t *path, uint32_t access, uint32_t sharing, void *security,
                           uint32_t disposition, uint32_t flags, void *model);
KERNEL32 void *ReOpenFile(void *file, uint32_t access, uint32_t sharing, uint32_t flags);
KERNEL32 uint32_t GetFileType(void *file);
KERNEL32 int GetFileInformationByHandle(void *file, struct handle_information *information);
KERNEL32 int GetFileInformationByHandleEx(void *file, int kind, void *information, uint32_t size);
KERNEL32 int SetFileInformationByHandle(void *file, int kind, void *information, uint32_t size);
KERNEL32 int SetFilePointerEx(void *file, int64_t distance, int64_t *position, uint32_t origin);
KERNEL32 int ReadFile(void *file, void *data, uint32_t size, uint32_t *done, struct overlapped *at);
KERNEL32 int WriteFile(void *file, const void *data, uint32_t size, uint32_t *done,
                       struct overlapped *at);
KERNEL32 int LockFileEx(void *file, uint32_t flags, uint32_t reserved, uint32_t size_low,
                        uint32_t size_high, struct overlapped *at);
KERNEL32 int UnlockFileEx(void *file, uint32_t reserved, uint32_t size_low, uint32_t size_high,
                          struct overlapped *at);
KERNEL32 void *GetStdHandle(uint32_t which);
KERNEL32 int GetConsoleMode(void *console, uint32_t *mode);
KERNEL32 int WriteConsoleW(void *console, const uint16_t *text, uint32_t length, uint32_t *done,
                           void *reserved);

/* Names and text */

KERNEL32 int CreateDirectoryW(const uint16_t *path, void *security);
KERNEL32 int CreateHardLinkW(const uint16_t *link, const uint16_t *target, void *security);
KERNEL32 int DeleteFileW(const uint16_t *path);
KERNEL32 int MoveFileExW(const uint16_t *from, const uint16_t *to, uint32_t flags);
KERNEL32 uint32_t GetCurrentDirectoryW(uint32_t capacity, uint16_t *path);
KERNEL32 uint32_t GetFullPathNameW(const uint16_t *path, uint32_t capacity, uint16_t *full,
                                   uint16_t **base);
KERNEL32 int MultiByteToWideChar(uint32_t code_page, uint32_t flags, const char *text, int size,
                                 uint16_t *wide, int capacity);
KERNEL32 int WideCharToMultiByte(uint32_t code_page, uint32_t flags, const uint16_t *wide,
                                 int length, char *text, int capacity, const char *substitute,
                                 int *substituted);
KERNEL32 uint32_t FormatMessageW(uint32_t flags, const void *source, uint32_t number,
                                 uint32_t language, uint16_t *text, uint32_t capacity,
                                 void *arguments);

/* Memory */

enum { MEM_COMMIT = 0x1000, MEM_RESERVE = 0x2000, MEM_RELEASE = 0x8000, PAGE_READWRITE = 4 };

struct memory_information {
    void *address, *allocation;
    uint32_t first_protection, partition;
    size_t size;
    uint32_t state, protection, type;
};

struct exception_record {
    uint32_t code, flags;
    void *cause, *instruction;
    uint32_t parameter_count;
    uintptr_t parameters[2];
};

KERNEL32 void *VirtualAlloc(void *address, size_t size, uint32_t type, uint32_t protection);
KERNEL32 int VirtualFree(void *address, size_t size, uint32_t type);
KERNEL32 size_t VirtualQuery(const void *address, struct memory_information *information,
                             size_t size);
KERNEL32 void *CreateFileMappingW(void *file, void *security, uint32_t protection,
                                  uint32_t size_high, uint32_t size_low, const uint16_t *name);
KERNEL32 void *MapViewOfFileEx(void *mapping, uint32_t access, uint32_t offset_high,
                               uint32_t offset_low, size_t size, void *address);
KERNEL32 int UnmapViewOfFile(const void *address);
KERNEL32 void *AddVectoredExceptionHandler(uint32_t first,
                                           int32_t (*handler)(struct exception_record **));
KERNEL32 uint32_t RemoveVectoredExceptionHandler(void *handler);

/* The process and its modules */

KERNEL32 uint32_t GetCurrentProcessId(void);
KERNEL32 int QueryPerformanceCounter(int64_t *count);
KERNEL32 int QueryPerformanceFrequency(int64_t *per_second);
KERNEL32 int SetEnvironmentVariableW(const uint16_t *name, const uint16_t *value);
KERNEL32 int GetComputerNameExW(int kind, uint16_t *name, uint32_t *capacity);
KERNEL32 uint32_t GetEnvironmentVariableW(const uint16_t *name, uint16_t *value, uint32_t capacity);
KERNEL32 void *GetModuleHandleW(const uint16_t *name);
KERNEL32 int GetModuleHandleExW(uint32_t flags, const void *address, void **module);
KERNEL32 int FreeLibrary(void *module);
KERNEL32 void *GetProcAddress(void *module, const char *name);
KERNEL32 int K32EnumProcessModules(void *process, void **modules, uint32_t size, uint32_t *needed);
KERNEL32 uint32_t K32GetModuleFileNameExW(void *process, const void *module, uint16_t *path,
                                          uint32_t capacity);

/* The port's helpers. Text is UTF-8 everywhere outside this folder. */

int atexit(void (*function)(void));

/* Room for any path or variable. */
enum { PRF_MAX_WIDE = 32768 };

static inline uint16_t *prf_wide(struct prf_span memory)
{
    return (uint16_t *)(void *)memory.data;
}

/* These two return the size with the terminator, or zero if there is no room. With no capacity they
 * only measure. */
size_t prf_widen(const char *text, uint16_t *wide, size_t capacity);
size_t prf_narrow(const uint16_t *wide, char *text, size_t capacity);

/* A path in the form that has no limit on its length. */
struct prf_wide_path {
    struct prf_span memory; /* to be released */
    const uint16_t *text;
    bool is_device;
    int error;
};

struct prf_wide_path prf_widen_path(const char *path);

/* The C library's calls for a FILE. __llvm_profile_set_file_object sets them, so that a program
 * which does not call it needs no C library. */
struct prf_stdio {
    intptr_t (*handle)(void *stream);
    int64_t (*position)(void *stream);
    bool (*write)(void *stream, const void *data, size_t size);
};

extern const struct prf_stdio *prf_stdio;

/* What each module keeps in its PRF_ANCHOR_PE_SECTION, for the other modules to find. */
struct prf_anchored {
    void *const *anchor;
    const char *(*default_options)(void);
};

/* NULL if the module at `image` has none. */
const struct prf_anchored *prf_anchored_in(const void *image);

#endif
