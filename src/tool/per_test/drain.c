/* At every moment each count is in just one file beneath the folder of profiles. So a report is
 * right even if `run` is killed. */
#include "tool/per_test/drain.h"

#include "tool/common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct pool open_unparsed(const char *path)
{
    struct pool pool = {.path = path, .descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW)};
    struct stat status, named;
    const bool writable = pool.descriptor >= 0;
    if (!writable) /* another user's */
        pool.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    /* A lock on all of the file is refused while any process writes it or has a slot in it. Where
     * there are no locks, processes do not share files. */
    pool.held = writable && (!fcntl(pool.descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK}) ||
                             (errno != EAGAIN && errno != EACCES));
    if (pool.descriptor < 0 || fstat(pool.descriptor, &status))
        return pool;
    pool.held &= !lstat(path, &named) && named.st_ino == status.st_ino;
    const size_t size = (size_t)status.st_size;
    if (!pool.held) {
        /* A copy, since a running program may change the file between our check and our use. */
        struct buffer copy = {0};
        read_descriptor(pool.descriptor, &copy);
        pool.bytes = buffer_span(&copy);
    } else {
        void *const data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, pool.descriptor, 0);
        pool.bytes = data == MAP_FAILED ? (struct prf_span){0} : (struct prf_span){data, size};
    }
    return pool;
}

struct pool open_pool(const char *path)
{
    struct pool pool = open_unparsed(path);
    pool.file = raw_file_parse(pool.bytes);
    return pool;
}

void close_pool(struct pool *pool)
{
    raw_file_free(&pool->file);
    if (pool->held)
        unmap_file(pool->bytes);
    else
        free(pool->bytes.data);
    if (pool->descriptor >= 0)
        close(pool->descriptor);
}

static bool is_mapped_by_another(const char *path)
{
    glob_t found;
    struct buffer maps = {0};
    bool mapped = false;
    if (glob("/proc/[0-9]*/maps", GLOB_NOSORT, NULL, &found))
        return false;
    for (size_t i = 0; !mapped && i < found.gl_pathc; i++)
        mapped = !read_file(found.gl_pathv[i], &maps) && span_contains(buffer_span(&maps), path) &&
                 !is_same_file(found.gl_pathv[i], "/proc/self/maps");
    free(maps.data);
    globfree(&found);
    return mapped;
}

/* A forked daemon that closes all its descriptors may lose the lock on its slot. */
bool is_in_use(const struct pool *pool)
{
    return !pool->held || (pool->file.count > 1 && is_mapped_by_another(pool->path));
}

static bool is_plain(const struct pool *pool)
{
    return pool->file.count && !pool->file.fault && !pool->file.rewritten;
}

static bool can_add(const struct prf_profile *total, const struct prf_profile *profile)
{
    for (enum prf_part part = 0; part < PRF_PARTS; part++)
        if (total->layout.part[part].size != profile->layout.part[part].size)
            return false;
    return total->layout.field[PRF_VERSION_WORD] == profile->layout.field[PRF_VERSION_WORD] &&
           !(prf_layout_variant(&total->layout) & LIBPROFILE_VARIANT_TEMPORAL) &&
           !profile->value_data.size && prf_span_equal(total->build_id, profile->build_id) &&
           (total->build_id.size || prf_records_are_identical(&total->records, &profile->records,
                                                              total->layout.part[PRF_BITMAP].size));
}

/* Only what has counts is written, so that most pages stay clean. */
static void move_part(const struct prf_profile *total, const struct prf_profile *profile,
                      enum prf_part part, enum prf_merge_rule rule)
{
    enum { STEP = 64 };
    const struct prf_span from = prf_profile_part(profile, part);
    uint8_t *const into = prf_profile_part(total, part).data;
    uint8_t blank[STEP];
    memset(blank, prf_uncounted_byte(rule), STEP);
    for (size_t at = 0; at < from.size; at += STEP) {
        const size_t size = prf_min(from.size - at, STEP);
        if (memcmp(from.data + at, blank, size) != 0) {
            prf_combine(into + at, from.data + at, size, rule);
            memcpy(from.data + at, blank, size);
        }
    }
}

static bool add_to(const char *path, const struct pool *pool)
{
    /* Its header and build id say enough. To check its records for each test would be slow. */
    struct pool total = open_unparsed(path);
    struct prf_profile header, *const first = &header;
    bool fits = total.held && total.bytes.size && !prf_profile_open(first, total.bytes);
    for (size_t i = 0; fits && i < pool->file.count; i++)
        fits = can_add(first, &pool->file.profiles[i]);
    for (size_t i = 0; fits && i < pool->file.count; i++) {
        const bool bytes = prf_counter_size(prf_layout_variant(&first->layout)) == 1;
        move_part(first, &pool->file.profiles[i], PRF_COUNTERS,
                  bytes ? PRF_AND_BYTES : PRF_ADD_WORDS);
        move_part(first, &pool->file.profiles[i], PRF_BITMAP, PRF_OR_BYTES);
    }
    if (fits)
        futimens(total.descriptor, NULL);
    close_pool(&total);
    return fits;
}

/* Never over another file. */
static int move_file(const char *from, const char *to)
{
    enum { NO_REPLACE = 1 }; /* musl has neither this nor the function */
    if (!syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, NO_REPLACE))
        return 0;
    if (!access(to, F_OK))
        return EEXIST;
    return rename(from, to) ? errno : 0;
}

static bool is_one_slot(const struct pool *pool)
{
    return pool->file.count == 1 &&
           pool->file.profiles->layout.part[PRF_COUNTERS].at % (size_t)getpagesize() == 0;
}

bool drain_pool(struct pool *pool, const char *folder)
{
    enum { TRIED = 4 }; /* files that may take the counts; past those, only a free name is sought */
    const char *const name = base_name(pool->path);
    const int stem = (int)(strlen(name) - strlen(".profraw"));
    bool added = false;
    /* A process that was killed as it made the file leaves it empty. */
    int error = lseek(pool->descriptor, 0, SEEK_END) ? EEXIST : unlink(pool->path);
    for (unsigned number = 0; error == EEXIST && !added; number++) {
        char *const path = number ? text("%s/%.*s.test%u.profraw", folder, stem, name, number)
                                  : text("%s/%s", folder, name);
        error = move_file(pool->path, path);
        added = error == EEXIST && number < TRIED && is_plain(pool) && add_to(path, pool);
        free(path);
    }
    if (added && !is_one_slot(pool))
        unlink(pool->path);
    return added && is_one_slot(pool);
}
