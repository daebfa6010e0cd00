#include "tool/render/staging.h"

#include "tool/common/files.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int interrupts[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};

static struct {
    const char *folder;
    char *top; /* holds new/, and at the end what was replaced */
    sigset_t signals_before;
} stage;

/* An interrupt takes effect here, once our files are gone. */
static void clear_stage(void)
{
    if (!stage.top)
        return;
    remove_tree(stage.top);
    free(stage.top);
    stage.top = NULL;
    sigprocmask(SIG_SETMASK, &stage.signals_before, NULL);
}

static void stop_if_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < PRF_LENGTH(interrupts); i++)
        if (sigismember(&pending, interrupts[i]) &&
            !sigismember(&stage.signals_before, interrupts[i]))
            exit(EXIT_FAILURE);
}

static _Noreturn void cannot_write(int error)
{
    fail("cannot write the report in %s: %s", stage.folder, strerror(error));
}

void begin_report(const char *folder)
{
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < PRF_LENGTH(interrupts); i++) {
        struct sigaction action;
        if (!sigaction(interrupts[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&held, interrupts[i]);
    }
    signal(SIGXFSZ, SIG_IGN);
    make_folder(folder);
    stage.folder = folder;
    sigprocmask(SIG_BLOCK, &held, &stage.signals_before);
    /* A name that starts with a dash would be an option to llvm-profdata. */
    char *const top = text("%s%s/" TEMPORARY_PREFIX "XXXXXX", *folder == '-' ? "./" : "", folder);
    if (!mkdtemp(top))
        cannot_write(errno);
    stage.top = top;
    atexit(clear_stage);
}

static void make_parent(const char *path)
{
    char *const folder = folder_of(path);
    make_folder(folder);
    free(folder);
}

char *staged_path(const char *name)
{
    char *const path = text("%s/new/%s", stage.top, name);
    stop_if_interrupted();
    make_parent(path);
    return path;
}

FILE *begin_file(const char *name)
{
    static char buffer[1 << 16];
    char *const path = staged_path(name);
    FILE *const file = fopen(path, "we");
    if (!file)
        cannot_write(errno);
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    free(path);
    return file;
}

void end_file(FILE *file)
{
    const bool failed = ferror(file);
    if (fclose(file) || failed)
        cannot_write(errno);
}

/* Zero or an error number. Overlayfs cannot rename a folder of a lower layer, as one that came with
 * a container's image, but it can rename each file. */
static int move(const char *from, const char *to)
{
    if (!rename(from, to))
        return 0;
    int error = errno;
    /* What is moved back after a failure meets the rest of its folder. */
    if ((error != EXDEV && error != ENOTEMPTY) || !is_folder(from))
        return error;
    struct list files = {0};
    find_files(&files, from, is_regular);
    error = mkdir(to, 0777) && errno != EEXIST ? errno : 0;
    for (size_t i = 0; !error && i < files.count; i++) {
        char *const place = text("%s%s", to, files.items[i] + strlen(from));
        make_parent(place);
        error = rename(files.items[i], place) ? errno : 0;
        free(place);
    }
    list_free(&files);
    if (!error)
        remove_tree(from);
    return error;
}

void end_report(const char *const *names, size_t count)
{
    struct list moves = {0}; /* from, to, from, to... */
    stop_if_interrupted();
    for (size_t i = 0; i < count; i++) {
        list_add(&moves, "%s/%s", stage.folder, names[i]);
        make_parent(moves.items[moves.count - 1]);
        list_add(&moves, "%s/old-%zu", stage.top, i);
        list_add(&moves, "%s/new/%s", stage.top, names[i]);
        list_add(&moves, "%s/%s", stage.folder, names[i]);
    }
    for (size_t done = 0; done < moves.count; done += 2) {
        const int error = move(moves.items[done], moves.items[done + 1]);
        if (!error || error == ENOENT)
            continue;
        if (is_folder(moves.items[done + 1]) && done % 4 == 0) /* an old part, moved in part */
            done += 2;
        for (; done; done -= 2)
            move(moves.items[done - 1], moves.items[done - 2]);
        cannot_write(error);
    }
    list_free(&moves);
    clear_stage();
}
