/* A model of as much of macOS's libSystem as the runtime uses, made of Linux's system calls. It is
 * linked first into an x86-64 Mach-O program for kit/macho.py, with `model_start` as the entry. */
#include <errno.h>
#include <fcntl.h>
#include <mach-o/loader.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct range {
    const char *begin;
    size_t size;
};

extern struct mach_header_64 _mh_execute_header;
int __cxa_atexit(void (*function)(void *), void *argument, void *module);
void __cxa_finalize(const void *module);
void __cxa_finalize_ranges(const struct range *ranges, unsigned count);
int main(int argc, char **argv);
void model_start(int argc, char **argv);

char **environ;

__attribute__((constructor)) static void take_environment(int argc, char **argv, char **variables)
{
    (void)argc, (void)argv;
    environ = variables;
}

static const char *variable(const char *name)
{
    for (char **entry = environ; *entry; entry++)
        for (size_t at = 0; (*entry)[at] == (name[at] ? name[at] : '='); at++)
            if (!name[at])
                return *entry + at + 1;
    return NULL;
}

int *__error(void)
{
    static int error;
    return &error;
}

static long kernel(long number, long a, long b, long c, long d, long e, long f)
{
    enum { LINUX_EAGAIN = 11, MAX_ERROR = 4095 };
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    if (number >= 0 || number < -MAX_ERROR)
        return number;
    errno = number == -LINUX_EAGAIN ? EAGAIN : (int)-number;
    return -1;
}

#define SIX(a, b, c, d, e, f, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define LINUX(number, ...) kernel(number, SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0))
#define HERE (-100)

/* Defines a function of up to four words, under libSystem's name. */
#define DEFINE(name, result)                                                                       \
    long model_##name(long a, long b, long c, long d) __asm__("_" #name);                          \
    long model_##name(long a, long b, long c, long d)                                              \
    {                                                                                              \
        (void)a, (void)b, (void)c, (void)d;                                                        \
        return (long)(result);                                                                     \
    }

DEFINE(read, LINUX(0, a, b, c))
DEFINE(write, LINUX(1, a, b, c))
DEFINE(close, LINUX(3, a))
DEFINE(poll, LINUX(7, a, b, c))
DEFINE(lseek, LINUX(8, a, b, c))
DEFINE(munmap, LINUX(11, a, b))
DEFINE(pread, LINUX(17, a, b, c, d))
DEFINE(pwrite, LINUX(18, a, b, c, d))
DEFINE(nanosleep, LINUX(35, a, b))
DEFINE(getpid, LINUX(39, 0))
DEFINE(kill, LINUX(62, a, b))
DEFINE(ftruncate, LINUX(77, a, b))
DEFINE(getcwd, LINUX(79, a, b) < 0 ? 0 : a)
DEFINE(renameat, LINUX(82, b, d))
DEFINE(mkdirat, LINUX(83, b, c))
DEFINE(linkat, LINUX(86, b, d))
DEFINE(unlinkat, LINUX(87, b))
DEFINE(clock_gettime, LINUX(228, 1, b))
DEFINE(_exit, LINUX(231, a))
DEFINE(getpagesize, 0x4000) /* as on arm64 */
DEFINE(issetugid, 0)
DEFINE(getenv, variable((const char *)a))
DEFINE(pthread_atfork, 0)
DEFINE(pthread_sigmask, 0)
DEFINE(strerror, "an error")
DEFINE(_dyld_get_image_header, (uint32_t)a ? NULL : &_mh_execute_header)
DEFINE(__bzero, memset((void *)a, 0, (size_t)b))

#define UNUSED(name) DEFINE(name, (__builtin_trap(), 0))
UNUSED(fchmod)
UNUSED(fchmodat)
UNUSED(fflush)
UNUSED(fileno)
UNUSED(fork)
UNUSED(ftello)
UNUSED(fwrite)
UNUSED(malloc)
UNUSED(pthread_setcancelstate)
UNUSED(setenv)
UNUSED(sigaction)
UNUSED(sigpending)
UNUSED(sigwait)
UNUSED(uname)

int openat(int directory, const char *path, int flags, ...)
{
    (void)directory;
    const int creation = (flags & O_CREAT ? 0100 : 0) | (flags & O_EXCL ? 0200 : 0);
    return (int)LINUX(257, HERE, path, (flags & O_ACCMODE) | creation, 0666);
}

static int describe(int directory, const char *path, int flags, struct stat *status)
{
    long word[18] = {0};
    const long result = LINUX(262, directory, path, word, flags);
    *status = (struct stat){.st_dev = (dev_t)word[0],
                            .st_ino = (ino_t)word[1],
                            .st_nlink = (nlink_t)word[2],
                            .st_mode = (mode_t)word[3],
                            .st_size = word[6],
                            .st_blocks = word[8],
                            .st_mtimespec = {word[11], word[12]}};
    return (int)result;
}

int fstat(int descriptor, struct stat *status)
{
    return describe(descriptor, "", 0x1000, status);
}

int fstatat(int directory, const char *path, struct stat *status, int flags)
{
    (void)directory;
    return describe(HERE, path, flags & AT_SYMLINK_NOFOLLOW ? 0x100 : 0, status);
}

static long control(int descriptor, int command, struct flock *lock)
{
    static const short types[] = {F_RDLCK, F_WRLCK, F_UNLCK};
    if (command == F_DUPFD_CLOEXEC)
        return LINUX(72, descriptor, 1030, (int)(long)lock);
    if (command < F_OFD_SETLK || command > F_OFD_GETLK)
        __builtin_trap();
    long word[4] = {(lock->l_type == F_WRLCK) + 2 * (lock->l_type == F_UNLCK), lock->l_start,
                    lock->l_len};
    const long result = LINUX(72, descriptor, command == F_OFD_GETLK ? 36 : command - 53, word);
    lock->l_type = types[word[0]];
    return result;
}
DEFINE(fcntl, control((int)a, (int)b, (struct flock *)c))

void *mmap(void *address, size_t size, int access, int flags, int descriptor, off_t at)
{
    const int kind =
        (flags & (MAP_SHARED | MAP_PRIVATE | MAP_FIXED)) | (flags & MAP_ANON ? 0x20 : 0);
    return (void *)LINUX(9, address, size, access, kind, descriptor, at);
}

/* Exit handlers: the newest runs first, and is struck off before it is called. */

static struct handler {
    void (*function)(void *);
    void *argument;
    const char *module;
} handlers[32];
static size_t handler_count;

int __cxa_atexit(void (*function)(void *), void *argument, void *module)
{
    handlers[handler_count++] = (struct handler){function, argument, module};
    return 0;
}

void __cxa_finalize_ranges(const struct range *ranges, unsigned count)
{
    for (size_t i = handler_count; i--;) {
        const struct handler handler = handlers[i];
        if (handler.function &&
            (!count || (uintptr_t)handler.module - (uintptr_t)ranges->begin < ranges->size)) {
            handlers[i].function = NULL;
            handler.function(handler.argument);
        }
    }
}

void __cxa_finalize(const void *module)
{
    __cxa_finalize_ranges(&(struct range){module, 1}, module != NULL);
}

void model_start(int argc, char **argv)
{
    const int status = main(argc, argv);
    __cxa_finalize(NULL);
    _exit(status);
}

/* Built with -fno-builtin, so these do not become calls of themselves. */

void *(memcpy)(void *to, const void *from, size_t size)
{
    while (size--)
        ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *(memset)(void *to, int byte, size_t size)
{
    while (size--)
        ((char *)to)[size] = (char)byte;
    return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
    for (const uint8_t *left = a, *right = b; size--; left++, right++)
        if (*left != *right)
            return *left - *right;
    return 0;
}

size_t strlen(const char *text)
{
    size_t size = 0;
    while (text[size])
        size++;
    return size;
}

int strncmp(const char *a, const char *b, size_t size)
{
    return memcmp(a, b, strlen(b) < size ? strlen(b) + 1 : size);
}

int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, SIZE_MAX);
}
