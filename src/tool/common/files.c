#include "tool/common/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *base_name(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *folder_of(const char *path)
{
    const int length = (int)(base_name(path) - path);
    return length ? text("%.*s", length > 1 ? length - 1 : 1, path) : text(".");
}

char *whole_path(const char *folder, const char *path)
{
    struct list parts = {0};
    char *whole = text("%s", *path == '/' ? "/" : folder);
    list_add_split(&parts, path, "/");
    for (size_t i = 0; i < parts.count; i++) {
        const char *const part = parts.items[i];
        if (equal(part, "."))
            continue;
        char *const next = equal(part, "..") ? folder_of(whole)
                                             : text("%s/%s", equal(whole, "/") ? "" : whole, part);
        free(whole);
        whole = realpath(next, NULL);
        if (whole)
            free(next);
        else
            whole = next;
    }
    list_free(&parts);
    return whole;
}

const char *path_beneath(const char *folder, const char *path)
{
    if (!starts_with(path, folder))
        return NULL;
    const char *const rest = path + strlen(folder);
    return *rest == '/' ? rest + 1 : !*rest || ends_with(folder, "/") ? rest : NULL;
}

bool is_plain_name(const char *path)
{
    while (isalnum((unsigned char)*path) || (*path && strchr("/._+-", *path)))
        path++;
    return !*path;
}

void print_for_shell(const char *path)
{
    const char *const quote = is_plain_name(path) ? "" : "'";
    fputs(quote, stdout);
    for (; *path; path++)
        printf(*path == '\'' ? "'\\%c'" : "%c", *path);
    fputs(quote, stdout);
}

bool is_folder(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool is_regular(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

bool is_program(const char *path)
{
    return is_regular(path) && !access(path, X_OK);
}

bool is_same_file(const char *a, const char *b)
{
    struct stat one, other;
    return !stat(a, &one) && !stat(b, &other) && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

int64_t time_of_change(const char *path)
{
    const int64_t second = 1000000000;
    struct stat status;
    if (stat(path, &status))
        return 0;
    if (status.st_mtim.tv_sec >= INT64_MAX / second)
        return INT64_MAX;
    return status.st_mtim.tv_sec > 0 ? status.st_mtim.tv_sec * second + status.st_mtim.tv_nsec : 1;
}

/* Adds to `buffer` until it has `enough` bytes, or the input ends. */
static int read_more(int descriptor, struct buffer *buffer, uint64_t enough)
{
    enum { LEAST_ROOM = 4096 };
    for (;;) {
        uint8_t *const end = buffer_extend(buffer, LEAST_ROOM);
        buffer->size -= LEAST_ROOM;
        *end = 0;
        const uint64_t wanted = enough - buffer->size;
        const size_t room = buffer->capacity - buffer->size;
        const ssize_t size = read(descriptor, end, wanted < room ? (size_t)wanted : room);
        if (size <= 0)
            return size ? errno : 0;
        buffer->size += (size_t)size;
    }
}

int read_descriptor(int descriptor, struct buffer *buffer)
{
    buffer->size = 0;
    return read_more(descriptor, buffer, UINT64_MAX);
}

int read_file(const char *path, struct buffer *buffer)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const int error = read_descriptor(descriptor, buffer);
    close(descriptor);
    return error;
}

const char *read_file_if(const char *path, bool accept(struct prf_span start),
                         struct buffer *buffer)
{
    enum { PAGE = 4096 };
    const uint64_t limit = UINT64_C(4) << 30;
    struct stat status = {0};
    buffer->size = 0;
    /* Only the opening must not wait: a pipe's writer may take its time. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return strerror(errno);
    int error = fcntl(descriptor, F_SETFL, 0) || fstat(descriptor, &status)
                    ? errno
                    : read_more(descriptor, buffer, PAGE);
    if (!error && accept(buffer_span(buffer)))
        error = (uint64_t)status.st_size > limit ? EFBIG : read_more(descriptor, buffer, limit + 1);
    close(descriptor);
    if (error == EFBIG || buffer->size > limit)
        return "is larger than the limit of 4 GiB";
    return error ? strerror(error) : NULL;
}

bool file_starts_like(const char *path, bool accept(struct prf_span start))
{
    uint8_t start[64];
    const int descriptor = is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    const ssize_t size = read(descriptor, start, sizeof start);
    close(descriptor);
    return size > 0 && accept((struct prf_span){start, (size_t)size});
}

int map_file(const char *path, struct prf_span *bytes)
{
    struct stat status;
    *bytes = (struct prf_span){0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno;
    int error = fstat(descriptor, &status) ? errno : 0;
    if (!error && status.st_size) {
        void *const data =
            mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (data == MAP_FAILED)
            error = errno;
        else
            *bytes = (struct prf_span){data, (size_t)status.st_size};
    }
    close(descriptor);
    return error;
}

void unmap_file(struct prf_span bytes)
{
    if (bytes.size)
        munmap(bytes.data, bytes.size);
}

/* nftw takes no context. */
static struct {
    struct list *found;
    bool (*wanted)(const char *path);
} search;

static int consider(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)place;
    if (kind == FTW_DNR)
        say("%s: cannot look into this folder; skipped", path);
    else if ((kind == FTW_SL ? is_regular(path) : kind == FTW_F && S_ISREG(status->st_mode)) &&
             search.wanted(path))
        list_add(search.found, "%s", path);
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

enum { OPEN_FOLDERS = 16 };

void find_files(struct list *found, const char *folder, bool wanted(const char *path))
{
    const size_t first = found->count;
    struct stat status;
    /* The folder itself may be a link, which nftw does not follow even before a slash. */
    int length = (int)strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    char *const top = text("%.*s/.", length, folder);
    top[length] = 0;
    if (!lstat(top, &status) && S_ISLNK(status.st_mode))
        top[length] = '/';
    search.found = found;
    search.wanted = wanted;
    if (nftw(top, consider, OPEN_FOLDERS, FTW_PHYS))
        say("%s: %s", folder, strerror(errno));
    search.found = NULL;
    free(top);
    if (found->count > first)
        qsort(found->items + first, found->count - first, sizeof(char *), compare_names);
}

void make_folder(const char *path)
{
    for (size_t end = 0; !is_folder(path);) {
        end += strspn(path + end, "/");
        end += strcspn(path + end, "/");
        char *const part = text("%.*s", (int)end, path);
        const int error = mkdir(part, 0777) ? errno : 0;
        if (error && !is_folder(part))
            fail("cannot make the folder %s: %s", part,
                 error == EEXIST ? "a file has that name" : strerror(error));
        free(part);
    }
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_one, OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH);
}

static bool write_and_close(FILE *file, bool write(FILE *file, const void *context),
                            const void *context)
{
    if (!file)
        return false;
    const bool written = write(file, context);
    const int error = errno;
    if (fclose(file))
        return false;
    errno = error;
    return written;
}

static bool replace_file(const char *path, bool write(FILE *file, const void *context),
                         const void *context)
{
    char *const folder = folder_of(path);
    char *const temporary = text("%s/" TEMPORARY_PREFIX "XXXXXX", folder);
    make_folder(folder);
    const mode_t mask = umask(0);
    umask(mask);

    /* An interrupt takes effect once the temporary file is gone. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    const bool replaced = descriptor >= 0 &&
                          write_and_close(fdopen(descriptor, "w"), write, context) &&
                          !chmod(temporary, 0666 & ~mask) && !rename(temporary, path);
    const int error = errno;
    if (!replaced)
        unlink(temporary);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(temporary);
    free(folder);
    errno = error;
    return replaced;
}

void write_whole_file(const char *path, bool write(FILE *file, const void *context),
                      const void *context)
{
    signal(SIGXFSZ, SIG_IGN);
    /* A link stays a link, and a device or a pipe is written as it is. */
    char *const target = realpath(path, NULL);
    const bool written = !access(path, F_OK) && !is_regular(path)
                             ? write_and_close(fopen(path, "we"), write, context)
                             : replace_file(target ? target : path, write, context);
    if (!written && !errno)
        exit(EXIT_FAILURE);
    if (!written)
        fail("cannot write %s: %s", path, strerror(errno));
    free(target);
}
