#include "tool/per_test/collector.h"

#include "tool/common/files.h"
#include "tool/common/index.h"
#include "tool/per_test/drain.h"
#include "tool/per_test/note.h"
#include "tool/per_test/test_file.h"
#include "tool/run/linked/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A process from its start or an exec, to its end or the next. */
struct process {
    struct note note;
    size_t same_id;    /* another with this number and start, or NOWHERE */
    bool has_counts;   /* that have been collected */
    int64_t next_look; /* if a child of it was still counting */
};

struct collector {
    char *profiles, *tests, *home, *spool, *link, *unfinished;
    struct process *processes;
    size_t process_count;
    struct index in_folder, with_id;
    struct list running, incomplete;
    bool is_last_look;
    int error; /* of the first test's file that could not be written */
    pthread_t thread;
    sem_t stop;
};

enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND };

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

/* The paths of its entries, but for hidden ones. */
static struct list list_folder(const char *path)
{
    struct list entries = {0};
    DIR *const folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (*entry->d_name != '.')
            list_add(&entries, "%s/%s", path, entry->d_name);
    if (folder)
        closedir(folder);
    return entries;
}

static bool remove_from(const char *folder, const char *name)
{
    char *const path = text("%s/%s", folder, name);
    const bool removed = !remove(path);
    free(path);
    return removed;
}

/* Freeing its block can take milliseconds. While it is open, that is put off until the parent is no
 * longer locked against the next test. */
static void remove_folder(const char *path)
{
    const int folder = open(path, O_PATH | O_CLOEXEC);
    rmdir(path);
    if (folder >= 0)
        close(folder);
}

static bool is_pool(const char *path)
{
    return ends_with(path, ".profraw");
}

/* The key of "PID.START", from a folder named "PID.START.HASH". */
static uint64_t id_of(const char *folder)
{
    const char *const name = base_name(folder), *const dot = strrchr(name, '.');
    char *const id = text("%.*s", dot ? (int)(dot - name) : 0, name);
    const uint64_t key = hash_string(id);
    free(id);
    return key;
}

static void meet_process(struct collector *collector, const char *folder)
{
    if (index_find(&collector->in_folder, hash_string(folder)) != NOWHERE)
        return;
    struct process process = {.same_id = NOWHERE};
    char *const path = text("%s/" PRF_NOTE_NAME, folder);
    if (read_note(path, collector->home, &process.note)) {
        const size_t number = collector->process_count;
        index_add(&collector->in_folder, hash_string(folder), number);
        if (!index_add_new(&collector->with_id, id_of(folder), number)) {
            struct process *const first =
                &collector->processes[index_find(&collector->with_id, id_of(folder))];
            process.same_id = first->same_id;
            first->same_id = number;
        }
        *APPEND(collector->processes, collector->process_count) = process;
    }
    free(path);
}

static void add_callers(const struct collector *collector, uint64_t id, uint64_t before,
                        struct list *commands)
{
    for (size_t i = index_find(&collector->with_id, id); i != NOWHERE;
         i = collector->processes[i].same_id) {
        const struct note *const note = &collector->processes[i].note;
        if (note->time < before && !list_has(commands, note->command))
            list_add(commands, "%s", note->command);
    }
}

/* A test also reaches what the programs that it starts do. `process` is NULL if it is not known. */
static struct list commands_of(const struct collector *collector, const struct process *process,
                               const char *folder)
{
    struct list commands = {0};
    list_add(&commands, "%s", process ? process->note.command : "");
    if (process)
        add_callers(collector, id_of(folder), process->note.time, &commands);
    for (size_t i = 0; process && i < process->note.ancestors.count; i++)
        add_callers(collector, hash_string(process->note.ancestors.items[i]), UINT64_MAX,
                    &commands);
    return commands;
}

/* The name has a hash of the contents. So runs of one command that differ are all kept, those that
 * do not are kept once, and the folders of shards can be put together. */
static void save_test(struct collector *collector, const struct list *commands, bool incomplete,
                      const struct buffer *modules)
{
    const struct buffer bytes = encode_test(commands, incomplete, buffer_span(modules));
    char *const name = file_name_for(*commands->items[0] ? commands->items[0] : "unknown");
    char *const path = text("%s/%s-%016" PRIx64 TEST_ENDING, collector->tests, name,
                            hash_bytes(0, buffer_span(&bytes)));
    char *const temporary = text("%s.part", collector->unfinished);
    FILE *const file = fopen(temporary, "we");
    const bool written = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    if (!file || fclose(file) || !written || rename(temporary, path)) {
        collector->error = collector->error ? collector->error : errno;
        unlink(temporary);
    }
    free(temporary);
    free(path);
    free(name);
    free(bytes.data);
}

/* Closes a drained file and keeps it, as making one takes longer than many a test. It leaves its
 * old name while it is held, and is offered after that, so that no test waits for it. A test takes
 * a spare's folder, so that is offered whole: a file put in later could replace the test's own. */
static void keep_spare(const struct collector *collector, struct pool *pool)
{
    char *const module = folder_of(pool->path);
    char *const aside = text("%s/" PRF_SPARES "/aside", collector->spool);
    char *const file = text("%s/%s", aside, base_name(pool->path));
    const bool is_aside = !mkdir(aside, 0777) && !rename(pool->path, file);
    bool offered = false;
    if (!is_aside)
        unlink(pool->path);
    close_pool(pool);
    for (unsigned number = 0; is_aside && !offered && number < PRF_MOST_SPARES; number++) {
        char *const spare =
            text("%s/" PRF_SPARES "/%s.%u", collector->spool, base_name(module), number);
        offered = !rename(aside, spare);
        free(spare);
    }
    if (!offered)
        remove_tree(aside);
    free(file);
    free(aside);
    free(module);
}

/* What has been taken from the files of one process. */
struct haul {
    struct buffer modules;
    size_t in_use; /* the files that could not be taken */
    bool damaged;
};

/* True if the file has counts. */
static bool take_pool(struct collector *collector, const char *path, bool reusable,
                      struct haul *haul)
{
    struct pool pool = open_pool(path);
    const bool in_use = is_in_use(&pool);
    bool counted = false;
    haul->in_use += in_use;
    if (!in_use || collector->is_last_look) {
        for (size_t i = 0; i < pool.file.count; i++)
            counted |= add_test_module(&haul->modules, &pool.file.profiles[i]);
        haul->damaged |= pool.file.fault || pool.descriptor < 0;
    }
    const bool is_left = !in_use && drain_pool(&pool, collector->profiles);
    if (is_left && reusable && counted && !collector->is_last_look) {
        keep_spare(collector, &pool);
        return true;
    }
    if (is_left)
        unlink(path);
    close_pool(&pool);
    return counted;
}

/* True if the module ended in good order. */
static bool take_module(struct collector *collector, const char *folder, struct haul *haul)
{
    struct list files = list_folder(folder);
    const size_t in_use = haul->in_use;
    bool counted = false;
    for (size_t i = 0; i < files.count; i++)
        if (is_pool(files.items[i]))
            counted |= take_pool(collector, files.items[i], true, haul);
    list_free(&files);
    if (haul->in_use > in_use)
        return true;
    const bool has_counted = remove_from(folder, PRF_MARK_COUNTED);
    const bool was_idle = remove_from(folder, PRF_MARK_IDLE);
    haul->damaged |= has_counted && !counted;
    remove_folder(folder);
    return has_counted || was_idle;
}

static void take_process(struct collector *collector, const char *folder, struct process *process)
{
    struct list entries = list_folder(folder), commands = commands_of(collector, process, folder);
    struct haul haul = {0};
    bool ended_well = true;
    for (size_t i = 0; i < entries.count; i++)
        if (is_folder(entries.items[i]))
            ended_well &= take_module(collector, entries.items[i], &haul);
    /* Counts are live only once the program's constructors have run. */
    const bool has_counts = haul.modules.size || (process && process->has_counts);
    const bool incomplete = haul.damaged || (!ended_well && !has_counts);
    if (haul.modules.size || incomplete || (!haul.in_use && !has_counts))
        save_test(collector, &commands, incomplete, &haul.modules);
    if (process) {
        process->has_counts = has_counts;
        process->next_look = haul.in_use ? now() + SECOND : 0;
        if (incomplete)
            list_add(&collector->incomplete, "%s", process->note.command);
        if (haul.in_use && collector->is_last_look)
            list_add(&collector->running, "%s", process->note.command);
    }
    if (!haul.in_use) {
        remove_from(folder, PRF_NOTE_NAME);
        remove_from(folder, PRF_NOTE_NAME "~");
        remove_folder(folder);
    }
    free(haul.modules.data);
    list_free(&commands);
    list_free(&entries);
}

/* This only saves work. It is the locks that tell whether a file can be taken. */
static bool seems_alive(const char *folder)
{
    const pid_t id = (pid_t)strtol(base_name(folder), NULL, 10);
    return id > 0 && (!kill(id, 0) || errno == EPERM);
}

/* False if the spool has no process. */
static bool look(struct collector *collector)
{
    struct list entries = list_folder(collector->spool);
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++)
        if (!is_pool(entries.items[i]))
            meet_process(collector, entries.items[i]);
    for (size_t i = 0; i < entries.count; i++) {
        const char *const folder = entries.items[i];
        const size_t number = index_find(&collector->in_folder, hash_string(folder));
        struct process *const process = number == NOWHERE ? NULL : &collector->processes[number];
        count += !is_pool(folder);
        if (collector->is_last_look
                ? is_folder(folder)
                : process && process->next_look <= now() && !seems_alive(folder))
            take_process(collector, folder, process);
    }
    list_free(&entries);
    return count != 0;
}

static void *keep_looking(void *context)
{
    enum { BUSY = 15 * MILLISECOND, IDLE = 50 * MILLISECOND };
    struct collector *const collector = context;
    for (int64_t pause = BUSY;; pause = look(collector) ? BUSY : IDLE) {
        const int64_t next = now() + pause;
        if (!sem_timedwait(&collector->stop, &(struct timespec){.tv_sec = (time_t)(next / SECOND),
                                                                .tv_nsec = next % SECOND}))
            return NULL;
    }
}

static void make_spool(struct collector *collector)
{
    struct stat status;
    collector->spool = text("%s/" PRF_SPOOL_PREFIX "XXXXXX", collector->profiles);
    /* Tests may run as any user who can write profiles. */
    if (stat(collector->profiles, &status) || !mkdtemp(collector->spool) ||
        chmod(collector->spool, status.st_mode & 07777))
        fail("cannot make a folder in %s: %s", collector->profiles, strerror(errno));
    char *const spares = text("%s/" PRF_SPARES, collector->spool);
    make_folder(spares);
    free(spares);
    collector->link = text("%s/" PRF_SPOOL_LINK, collector->profiles);
    unlink(collector->link);
    if (symlink(spool_name(collector), collector->link))
        say("cannot make %s: %s. Tests that clear their environment will be missed.",
            collector->link, strerror(errno));
}

struct collector *start_collector(const char *profiles, const char *tests)
{
    struct collector *const collector = allocate(1, sizeof *collector);
    char *const home = realpath(".", NULL);
    *collector = (struct collector){.profiles = text("%s", profiles),
                                    .tests = text("%s", tests),
                                    .home = home ? home : text("%s", "")};
    make_spool(collector);
    collector->unfinished = text("%s/run%s" UNFINISHED_ENDING, tests, spool_name(collector));
    const int mark = open(collector->unfinished, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (mark < 0 || close(mark))
        fail("cannot write to %s: %s", tests, strerror(errno));

    /* Signals are for the thread that passes them on to the command. */
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&collector->stop, 0, 0);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const int error = pthread_create(&collector->thread, NULL, keep_looking, collector);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        fail("cannot start a thread: %s", strerror(error));
    return collector;
}

const char *spool_name(const struct collector *collector)
{
    return base_name(collector->spool);
}

/* Programs that were not linked under `run` write to the top of the spool. */
static void take_strangers(struct collector *collector)
{
    struct list entries = list_folder(collector->spool),
                commands = commands_of(collector, NULL, "");
    struct haul haul = {0};
    for (size_t i = 0; i < entries.count; i++)
        if (is_pool(entries.items[i]))
            take_pool(collector, entries.items[i], false, &haul);
    if (haul.modules.size || haul.damaged) {
        save_test(collector, &commands, haul.damaged, &haul.modules);
        say("some counts are of no known test: their programs were not linked under \"libprofile "
            "run\", or had no /proc");
    }
    free(haul.modules.data);
    list_free(&commands);
    list_free(&entries);
}

/* The spool stays if a process still has a file there. */
static void remove_spool(const struct collector *collector)
{
    char *const spares = text("%s/" PRF_SPARES, collector->spool);
    remove_tree(spares);
    free(spares);
    rmdir(collector->spool);
}

void finish_collector(struct collector *collector)
{
    sem_post(&collector->stop);
    pthread_join(collector->thread, NULL);
    if (is_same_file(collector->link, collector->spool))
        unlink(collector->link);
    const bool has_spool = is_folder(collector->spool);
    collector->is_last_look = true;
    look(collector);
    take_strangers(collector);
    if (has_spool)
        remove_spool(collector);

    say_each(&collector->incomplete, " left no counts, or not all; \"libprofile tests\" will name "
                                     "it for every line");
    say_each(&collector->running, " or a child of it is still running; what it does from now on is "
                                  "not in its test's profile");
    if (collector->error)
        say("cannot write a test's profile to %s: %s", collector->tests,
            strerror(collector->error));
    else if (!has_spool)
        say("the command removed %s, so tests are missing from %s", collector->profiles,
            collector->tests);
    else
        unlink(collector->unfinished);

    for (size_t i = 0; i < collector->process_count; i++)
        free_note(&collector->processes[i].note);
    index_free(&collector->in_folder);
    index_free(&collector->with_id);
    char *const strings[] = {collector->profiles, collector->tests, collector->home,
                             collector->spool,    collector->link,  collector->unfinished};
    for (size_t i = 0; i < PRF_LENGTH(strings); i++)
        free(strings[i]);
    free(collector->processes);
    free(collector);
}
