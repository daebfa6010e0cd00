/* A module's part in `run --per-test`. The program may have replaced libc's functions, so none is
 * called but syscall. On any failure the module counts where it would have. */
#include "tool/run/linked/spool.h"

#include "tool/run/linked/defaults.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define COMMAND_LINE "/proc/self/cmdline"
#define SECTION_BOUND __attribute__((weak, visibility("hidden")))

extern const char __start___llvm_prf_cnts[] SECTION_BOUND, __stop___llvm_prf_cnts[] SECTION_BOUND;
extern const char __ehdr_start[] SECTION_BOUND;
extern const char __start___llvm_prf_names[] SECTION_BOUND, __stop___llvm_prf_names[] SECTION_BOUND;

/* By way of data: --per-thread refuses code that takes the address of the counters. */
static const char *const volatile counters[] = {__start___llvm_prf_cnts, __stop___llvm_prf_cnts};

/* Present under --per-thread, where the counts are in the threads' copies until it is called. */
void prf_threads_gather(void) __attribute__((weak, visibility("hidden")));

enum { LONGEST_SPOOL = 3200, MOST_ANCESTORS = 64 };

struct text {
    size_t size;
    char data[4096];
};

/* Not on the stack, which may be a small one in a thread that loads a library. */
static struct text folder, other, chunk;

static void add(struct text *text, const volatile char *part)
{
    while (*part && text->size + 1 < sizeof text->data)
        text->data[text->size++] = *part++;
    text->data[text->size] = 0;
}

static void add_number(struct text *text, uint64_t number, const char *after)
{
    char digits[21], *first = digits + sizeof digits;
    *--first = 0;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    add(text, first);
    add(text, after);
}

static void cut(struct text *text, size_t size)
{
    text->data[text->size = size] = 0;
}

/* What follows `prefix`, or NULL. */
static const char *after(const char *string, const char *prefix)
{
    while (*prefix && *string == *prefix)
        string++, prefix++;
    return *prefix ? NULL : string;
}

/* `start` is a variable's name and "=". */
static const char *from_environment(const char *start)
{
    for (char **each = environ; each && *each; each++) {
        const char *const value = after(*each, start);
        if (value)
            return value;
    }
    return "";
}

static long open_path(const char *path, int flags)
{
    return syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

static bool close_file(long file)
{
    return file >= 0 && !syscall(SYS_close, file);
}

static bool move(const char *from, const char *to)
{
#ifdef SYS_renameat
    return !syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
#else
    return !syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
#endif
}

static bool make_folder(void)
{
    return !syscall(SYS_mkdirat, AT_FDCWD, folder.data, 0777);
}

static bool read_chunk(long file)
{
    const long size = syscall(SYS_read, file, chunk.data, sizeof chunk.data - 1);
    cut(&chunk, size > 0 ? (size_t)size : 0);
    return size > 0;
}

/* Numbers are used again, so a process is known by its number and the time at which it started.
 * Adds those, for the process that is asking if `id` is zero. Returns its parent, or -1. */
static long add_process(struct text *text, long id, const char *ending)
{
    enum { PARENT = 4, START = 22 }; /* the fields of proc(5) */
    cut(&chunk, 0);
    add(&chunk, id ? "/proc/" : "/proc/self/stat");
    if (id)
        add_number(&chunk, (uint64_t)id, "/stat");
    const long file = open_path(chunk.data, O_RDONLY);
    const bool is_read = read_chunk(file);
    if (!close_file(file) || !is_read)
        return -1;
    uint64_t own = 0, parent = 0, start = 0;
    for (const char *at = chunk.data; *at > ' '; at++)
        own = own * 10 + (uint64_t)(*at - '0');
    size_t at = chunk.size;
    while (at && chunk.data[at] != ')') /* the program's name may have spaces */
        at--;
    for (unsigned field = 2; at < chunk.size; at++)
        if (chunk.data[at] == ' ')
            field++;
        else if (field == PARENT)
            parent = parent * 10 + (uint64_t)(chunk.data[at] - '0');
        else if (field == START)
            start = start * 10 + (uint64_t)(chunk.data[at] - '0');
    add_number(text, own, ".");
    add_number(text, start, ending);
    return (long)parent;
}

static bool put(long file, const char *data, size_t size)
{
    return syscall(SYS_write, file, data, size) == (long)size;
}

/* Returns its hash, or zero after an error. Copies it to `copy` unless that is negative. */
static uint64_t read_whole(const char *path, long copy)
{
    const long file = open_path(path, O_RDONLY);
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    bool whole = true;
    while (whole && read_chunk(file)) {
        for (size_t i = 0; i < chunk.size; i++)
            hash = (hash ^ (uint8_t)chunk.data[i]) * UINT64_C(0x100000001B3);
        whole = copy < 0 || put(copy, chunk.data, chunk.size);
    }
    return close_file(file) && whole ? hash | 1 : 0;
}

static bool put_name(long note)
{
    const char *const given = from_environment(PRF_TEST_NAME "=");
    if (*given)
        return read_whole(given, note) != 0;
    const long size = syscall(SYS_getcwd, chunk.data, sizeof chunk.data);
    return (size > 0 ? put(note, chunk.data, (size_t)size) : put(note, "", 1)) &&
           read_whole(COMMAND_LINE, note);
}

static bool fill_note(long note, long parent)
{
    long now[2] = {0}; /* the kernel's timespec, whatever libc's is */
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, now);
    cut(&other, 0);
    add_number(&other, (uint64_t)now[0] * 1000000000 + (uint64_t)now[1], "");
    cut(&other, other.size + 1);
    for (int i = 0; parent > 0 && i < MOST_ANCESTORS; i++)
        parent = add_process(&other, parent, " ");
    return put(note, other.data, other.size + 1) && put_name(note);
}

/* `run` may look at any moment, so the note gets its name when it is whole. */
static void write_note(long parent)
{
    const size_t size = folder.size;
    add(&folder, "/" PRF_NOTE_NAME "~");
    const long note = open_path(folder.data, O_WRONLY | O_CREAT);
    const bool whole = fill_note(note, parent);
    cut(&other, 0);
    add(&other, folder.data);
    cut(&other, other.size - 1);
    if (close_file(note) && whole)
        move(folder.data, other.data);
    cut(&folder, size);
}

/* Modules with one key only share a folder, in which each has its own file. */
static void add_key(struct text *text, const char *ending)
{
    add_number(text, (uint64_t)syscall(SYS_geteuid), "-");
    add_number(text, (uintptr_t)counters[1] - (uintptr_t)counters[0], "-");
    add_number(text, (uintptr_t)__stop___llvm_prf_names - (uintptr_t)__start___llvm_prf_names,
               ending);
}

static bool take_spare(size_t spool_size)
{
    cut(&other, 0);
    add(&other, folder.data);
    cut(&other, spool_size);
    add(&other, PRF_SPARES "/");
    add_key(&other, ".");
    const size_t size = other.size;
    for (unsigned number = 0; number < PRF_MOST_SPARES; number++) {
        cut(&other, size);
        add_number(&other, number, "");
        if (move(other.data, folder.data))
            return true;
    }
    return false;
}

/* `folder` is the spool and a slash, and becomes the module's. */
static bool enter(void)
{
    const size_t spool_size = folder.size;
    const long parent = add_process(&folder, 0, ".");
    const uint64_t hash = read_whole(COMMAND_LINE, -1);
    if (spool_size > LONGEST_SPOOL || parent < 0 || !hash)
        return false;
    add_number(&folder, hash, "");
    if (make_folder())
        write_note(parent);
    add(&folder, "/");
    add_key(&folder, "");
    return take_spare(spool_size) || make_folder() || errno == EEXIST;
}

/* Sets `folder`, if the process is under `run --per-test`. */
static bool find_spool(const char *name, const volatile char *remembered)
{
    const char *file = name, *last_folder = name;
    for (const char *at = name; *at; at++)
        if (*at == '/')
            last_folder = file, file = at + 1;
    if (after(file, PRF_RUN_FILE_NAME)) {
        add(&folder, name);
        cut(&folder, file - name <= LONGEST_SPOOL ? (size_t)(file - name) : 0);
        return folder.size && after(last_folder, PRF_SPOOL_PREFIX);
    }
    add(&folder, remembered);
    add(&folder, "/" PRF_SPOOL_LINK "/");
    return *remembered && close_file(open_path(folder.data, O_RDONLY | O_DIRECTORY));
}

const char *prf_join_spool(const volatile char *remembered, bool has_name)
{
    const int error = errno;
    const char *const name = from_environment("LLVM_PROFILE_FILE=");
    const bool found = find_spool(name, remembered);
    /* A test that names its own file keeps it. It still enters, so that it is not forgotten. */
    const bool is_ours = *name ? after(name, folder.data) != NULL : !has_name;
    if (!found || !enter())
        cut(&folder, 0);
    errno = error;
    return folder.size && is_ours ? folder.data : NULL;
}

/* A file with no counts may mean that nothing ran, or that the counts went elsewhere. */
__attribute__((destructor)) static void leave_mark(void)
{
    if (!folder.size)
        return;
    const int error = errno;
    /* gold resolves a missing weak symbol to the load address rather than to NULL. */
    if (prf_threads_gather && (uintptr_t)prf_threads_gather != (uintptr_t)__ehdr_start)
        prf_threads_gather();
    const char *counter = counters[0], *const end = counters[1];
    while (counter != end && !*counter)
        counter++;
    add(&folder, counter == end ? "/" PRF_MARK_IDLE : "/" PRF_MARK_COUNTED);
    close_file(open_path(folder.data, O_WRONLY | O_CREAT));
    errno = error;
}
