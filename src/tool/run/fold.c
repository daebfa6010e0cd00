/* This is not the sum of `merge`, which lays functions out anew. Programs go on adding to a folded
 * file, and know their profile by its records; so a module's first profile stays as it is, and
 * takes the counts of the others. */
#include "tool/run/fold.h"

#include "tool/common/files.h"
#include "tool/merge/raw_file.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct total {
    const struct prf_profile *first;
    struct prf_span head, values; /* copies: all before the value data, and that */
};

static bool has_same_records(const struct prf_profile *a, const struct prf_profile *b)
{
    if (prf_records_are_identical(&a->records, &b->records, a->layout.part[PRF_BITMAP].size))
        return true;
    /* Before raw version 8 they hold addresses, which differ from run to run. */
    for (size_t i = 0; i < a->records.count; i++) {
        const struct prf_record one = prf_record_at(&a->records, i);
        const struct prf_record other = prf_record_at(&b->records, i);
        if (!prf_same_function(&one, &other) || one.counters_at != other.counters_at ||
            one.bitmap_at != other.bitmap_at)
            return false;
    }
    return true;
}

static bool is_same_module(const struct prf_profile *a, const struct prf_profile *b)
{
    const struct identity one = identity_of(a), other = identity_of(b);
    for (enum prf_part part = 0; part < PRF_PARTS; part++)
        if (a->layout.part[part].size != b->layout.part[part].size)
            return false;
    return a->layout.field[PRF_VERSION_WORD] == b->layout.field[PRF_VERSION_WORD] &&
           same_identity(&one, &other) && prf_span_equal(one.names, other.names) &&
           has_same_records(a, b);
}

static struct prf_value_list list_values(const struct prf_profile *profile)
{
    struct prf_value_list list = {0};
    uint8_t *block = profile->value_data.data, *const end = block + profile->value_data.size;
    for (size_t number = 0; block < end; number++, block += prf_block_size(block))
        for (struct prf_site site = prf_site_cursor(block); prf_next_site(&site);)
            for (const uint8_t *pair = site.pairs; pair < site.end; pair += PRF_PAIR_SIZE)
                *APPEND(list.entries, list.count) =
                    (struct prf_value_entry){.site = prf_site_key(number, site.kind, site.index),
                                             .value = prf_pair_value(pair),
                                             .count = prf_pair_count(pair)};
    return list;
}

/* As the process that wrote `profile` would have, so with the addresses of the first. */
static void add_values(struct total *total, const struct prf_profile *profile)
{
    const struct prf_module writer = {
        .records = profile->records,
        .vtables = prf_profile_part(profile, PRF_VTABLES),
        .names.data = (uint8_t *)(uintptr_t)profile->layout.field[PRF_NAMES_DELTA]};
    const struct prf_value_list own = list_values(profile);
    struct prf_value_list list = {0};
    prf_value_list_translate(&list, &own, &writer, total->first);
    free(own.entries);
    const size_t missing = prf_value_list_missing(&list, total->values, PRF_MAX_SITE_VALUES);
    if (missing) {
        uint8_t *const grown = allocate(total->values.size + missing * PRF_PAIR_SIZE, 1);
        total->values.size =
            prf_value_list_make_room(&list, total->values, PRF_MAX_SITE_VALUES, grown);
        free(total->values.data);
        total->values.data = grown;
    }
    prf_value_list_add(&list, total->values, PRF_MAX_SITE_VALUES);
    prf_value_list_free(&list);
}

static void add_part(const struct total *total, const struct prf_profile *profile,
                     enum prf_part part, enum prf_merge_rule rule)
{
    const struct prf_span counts = prf_profile_part(profile, part);
    prf_combine(total->head.data + total->first->layout.part[part].at, counts.data, counts.size,
                rule);
}

static void add_profile(struct total *total, const struct prf_profile *profile)
{
    const bool bytes = prf_counter_size(prf_layout_variant(&profile->layout)) == 1;
    add_part(total, profile, PRF_COUNTERS, bytes ? PRF_AND_BYTES : PRF_ADD_WORDS);
    add_part(total, profile, PRF_BITMAP, PRF_OR_BYTES);
    if (profile->value_data.size)
        add_values(total, profile);
}

/* A writer that was killed leaves such a profile. */
static bool is_leftover(const struct prf_profile *profile)
{
    return !profile->records.count && !profile->layout.part[PRF_COUNTERS].size;
}

/* Empty if there is nothing to gain. */
static struct buffer fold(const struct raw_file *file)
{
    struct total *totals = NULL;
    size_t count = 0;
    for (size_t i = 0; i < file->count; i++) {
        const struct prf_profile *const profile = &file->profiles[i];
        const bool is_trace = prf_layout_variant(&profile->layout) & LIBPROFILE_VARIANT_TEMPORAL;
        size_t same = is_trace ? count : 0;
        while (same < count && !is_same_module(totals[same].first, profile))
            same++;
        if (same < count)
            add_profile(&totals[same], profile);
        else if (!is_leftover(profile))
            *APPEND(totals, count) = (struct total){
                profile, copy_of((struct prf_span){profile->bytes.data, profile->layout.values_at}),
                copy_of(profile->value_data)};
    }
    struct buffer folded = {0};
    for (size_t i = 0; i < count; i++) {
        const struct prf_span parts[] = {totals[i].head, totals[i].values};
        for (size_t n = 0; n < PRF_LENGTH(parts); n++) {
            if (count < file->count)
                prf_copy(buffer_extend(&folded, parts[n].size), parts[n].data, parts[n].size);
            free(parts[n].data);
        }
    }
    free(totals);
    return folded;
}

struct claim {
    const char *path;
    int descriptor;
    struct stat status;
    bool is_mapped;
};

/* Most files are told by their header to have no room for a second profile. */
static bool may_hold_several(const char *path)
{
    struct prf_span bytes;
    struct prf_profile first;
    const bool may = !map_file(path, &bytes) && bytes.size && !prf_profile_open(&first, bytes) &&
                     bytes.size - first.layout.values_at > first.records.size;
    unmap_file(bytes);
    return may;
}

/* A lock on all of the file is refused while any process writes it or has a slot in it. One that
 * comes later waits for us, finds that the name has another file, and opens that. */
static bool claim_file(struct claim *claim, const char *path)
{
    struct stat named;
    *claim = (struct claim){path, open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW), {0}, false};
    if (claim->descriptor < 0)
        return false;
    if (!fcntl(claim->descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK}) &&
        !fstat(claim->descriptor, &claim->status) && claim->status.st_nlink == 1 &&
        !lstat(path, &named) && named.st_ino == claim->status.st_ino)
        return true;
    close(claim->descriptor);
    return false;
}

/* A daemon that closes all its descriptors may lose the lock on its slot, and still count there. */
static void find_mappings(struct claim *claims, size_t count)
{
    glob_t found;
    struct buffer maps = {0};
    if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found))
        return;
    for (size_t process = 0; process < found.gl_pathc; process++) {
        char *const path = text("%s/maps", found.gl_pathv[process]);
        const bool is_read = !read_file(path, &maps);
        for (size_t i = 0; is_read && i < count; i++)
            claims[i].is_mapped |= span_contains(buffer_span(&maps), base_name(claims[i].path));
        free(path);
    }
    free(maps.data);
    globfree(&found);
}

/* The lock makes the temporary name ours, so the next fold clears up after a kill. */
static void replace(const struct claim *claim, struct prf_span contents)
{
    char *const folder = folder_of(claim->path);
    char *const temporary = text("%s/" TEMPORARY_PREFIX "%s.part", folder, base_name(claim->path));
    unlink(temporary);
    const int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    for (ssize_t size; contents.size && (size = write(file, contents.data, contents.size)) > 0;)
        contents = prf_span_from(contents, (size_t)size);
    const bool is_whole = file >= 0 && !contents.size &&
                          !fchown(file, claim->status.st_uid, claim->status.st_gid) &&
                          !fchmod(file, claim->status.st_mode & 0777);
    if (file < 0 || close(file) || !is_whole || rename(temporary, claim->path))
        unlink(temporary);
    free(temporary);
    free(folder);
}

static void fold_claimed(const struct claim *claim)
{
    /* Not map_file: closing another descriptor of the file would drop our lock. */
    const size_t size = (size_t)claim->status.st_size;
    void *const data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, claim->descriptor, 0);
    if (data == MAP_FAILED)
        return;
    struct raw_file file = raw_file_parse((struct prf_span){data, size});
    const struct buffer folded = file.fault || file.rewritten ? (struct buffer){0} : fold(&file);
    if (folded.size)
        replace(claim, buffer_span(&folded));
    free(folded.data);
    raw_file_free(&file);
    munmap(data, size);
}

void fold_files(const struct list *files)
{
    struct claim claims[16]; /* these share one look at the processes */
    signal(SIGXFSZ, SIG_IGN);
    for (size_t next = 0; next < files->count;) {
        size_t count = 0;
        for (; next < files->count && count < PRF_LENGTH(claims); next++)
            count += may_hold_several(files->items[next]) &&
                     claim_file(&claims[count], files->items[next]);
        if (count)
            find_mappings(claims, count);
        for (size_t i = 0; i < count; i++) {
            if (!claims[i].is_mapped)
                fold_claimed(&claims[i]);
            close(claims[i].descriptor);
        }
    }
}
