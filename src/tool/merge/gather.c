#include "tool/merge/gather.h"

#include "tool/common/files.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void list_profiles(struct list *files, const char *path)
{
    if (access(path, F_OK))
        fail("%s: %s", path, strerror(errno));
    const size_t before = files->count;
    if (is_folder(path))
        find_files(files, path, is_raw_file);
    else
        list_add(files, "%s", path);
    if (files->count == before)
        say("%s holds no raw profile", path);
}

/* `checked` has the digests of the names that were found complete. */
static bool has_all_names(const struct raw_file *file, struct index *checked)
{
    for (size_t i = 0; i < file->count; i++) {
        const struct prf_profile *const profile = &file->profiles[i];
        const uint64_t digest =
            hash_bytes(profile->records.count, prf_profile_part(profile, PRF_NAMES));
        if (index_find(checked, digest) == NOWHERE && !names_are_complete(profile))
            return false;
        index_add(checked, digest, 0);
    }
    return true;
}

static bool add_parsed(struct sum *sum, struct unsummed *unsummed, const char *path,
                       const struct raw_file *file, struct index *checked)
{
    const size_t known = sum->module_count;
    const enum sum_verdict verdict =
        has_all_names(file, checked) ? sum_add(sum, file) : SUM_DAMAGED_NAMES;
    for (size_t i = known; i < sum->module_count; i++)
        sum->modules[i].first_file = path;
    const uint64_t variant = prf_layout_variant(&file->profiles[file->count - 1].layout);
    if (verdict == SUM_TEMPORAL && unsummed) {
        if (!unsummed->format)
            unsummed->format = file->profiles[0].layout.format;
        list_add(&unsummed->files, "%s", path);
        return true;
    }
    if (verdict == SUM_TEMPORAL)
        fail("%s is a temporal profile. Its order of calls would be lost in a sum: give such files "
             "to llvm-profdata itself.",
             path);
    if (verdict == SUM_OTHER_VARIANT)
        fail("%s has another kind of instrumentation (%s, flags 0x%x) than the profiles before it "
             "(%s, flags 0x%x). Keep each kind in a folder of its own.",
             path, variant_text(variant), (unsigned)(variant >> 32), variant_text(sum->variant),
             (unsigned)(sum->variant >> 32));
    if (verdict == SUM_DAMAGED_NAMES)
        say("%s is damaged, in its function names; skipped", path);
    return verdict == SUM_ADDED;
}

/* Threads read and check files side by side, which is most of the work. They add them in turn, so
 * that neither the sum nor the messages depend on timing. */
struct work {
    struct sum *sum;
    struct unsummed *unsummed;
    const struct list *files;
    atomic_size_t taken;
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    size_t turn, added;
    struct index checked;
};

static void take_file(struct work *work, size_t number, struct buffer *bytes)
{
    const char *const path = work->files->items[number];
    /* Not mapped: a running program may change the file between our check and our use. */
    const char *const error = read_file_if(path, has_profile_magic, bytes);
    struct raw_file file = error ? (struct raw_file){0} : raw_file_parse(buffer_span(bytes));

    pthread_mutex_lock(&work->lock);
    while (work->turn != number)
        pthread_cond_wait(&work->turn_changed, &work->lock);
    show_progress("Merging", number, work->files->count);
    if (error)
        say("%s: %s; skipped", path, error);
    else if (file.fault)
        say("%s %s; skipped", path, file.fault);
    else
        work->added += add_parsed(work->sum, work->unsummed, path, &file, &work->checked);
    work->turn++;
    pthread_cond_broadcast(&work->turn_changed);
    pthread_mutex_unlock(&work->lock);
    raw_file_free(&file);
}

static void *take_files(void *context)
{
    struct work *const work = context;
    struct buffer bytes = {0};
    for (size_t number; (number = work->taken++) < work->files->count;)
        take_file(work, number, &bytes);
    free(bytes.data);
    return NULL;
}

bool gather(struct sum *sum, const struct list *files, struct unsummed *unsummed)
{
    struct work work = {.sum = sum,
                        .unsummed = unsummed,
                        .files = files,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .turn_changed = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[3]; /* more would only wait for their turn */
    const size_t threads = prf_min((size_t)sysconf(_SC_NPROCESSORS_ONLN), files->count);
    size_t started = 0;
    while (started + 1 < threads && started < PRF_LENGTH(helpers) &&
           !pthread_create(&helpers[started], NULL, take_files, &work))
        started++;
    take_files(&work);
    while (started)
        pthread_join(helpers[--started], NULL);
    show_progress("Merging", files->count, files->count);
    index_free(&work.checked);
    return work.added != 0;
}

static void warn_of_losses(const struct sum *sum, const struct prf_format *format)
{
    bool has_bitmap = false, has_vtables = false, capped = false;
    for (size_t i = 0; i < sum->module_count; i++) {
        has_bitmap |= sum->modules[i].array[PRF_BITMAP_ARRAY].size != 0;
        has_vtables |= sum->modules[i].vtable_count != 0;
        capped |= sum->modules[i].capped;
    }
    if (capped)
        say("a counter grew too large for llvm-profdata; set it to 2^55");
    if (has_bitmap && !prf_has_field(format, PRF_BITMAP_SIZE))
        say("raw version %u cannot hold MC/DC bitmaps; they are left out", format->version);
    if (has_vtables && !prf_has_field(format, PRF_VTABLE_COUNT))
        say("raw version %u cannot hold vtable profiles; they are left out", format->version);
}

struct order {
    const struct sum *sum;
    const struct prf_format *format;
};

static bool write_sum(FILE *file, const void *context)
{
    const struct order *const order = context;
    return sum_write(order->sum, order->format, file);
}

void save_sum(const struct sum *sum, const struct prf_format *format, const char *path)
{
    if (!sum_converts_to(sum, format))
        fail("raw version %u cannot hold these profiles (%s, flags 0x%x); version %u can",
             format->version, variant_text(sum->variant), (unsigned)(sum->variant >> 32),
             sum->newest->version);
    warn_of_losses(sum, format);
    write_whole_file(path, write_sum, &(struct order){sum, format});
}
