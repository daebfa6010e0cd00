#include "tool/common/programs.h"

#include "tool/common/elf_file.h"
#include "tool/common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_BIN_TO_LIB "../lib"
#ifndef PRF_BIN_TO_LIB /* CMake sets it; it is absolute if a folder is outside the prefix */
#define PRF_BIN_TO_LIB DEFAULT_BIN_TO_LIB
#endif

/* A build tree has the default layout, and must not use the files of an earlier install. */
static bool is_build_tree(const char *bin)
{
    char *const marker = text("%s/.libprofile-build-tree", bin);
    const bool found = !access(marker, F_OK);
    free(marker);
    return found;
}

char *installed_path(const char *name)
{
    char *const self = realpath(THIS_PROGRAM, NULL);
    if (!self)
        fail("cannot find my own files: %s: %s", THIS_PROGRAM, strerror(errno));
    char *folder = folder_of(self);
    const char *way = PRF_BIN_TO_LIB;
    if (is_build_tree(folder))
        way = DEFAULT_BIN_TO_LIB;
    for (; starts_with(way, "../"); way += strlen("../")) {
        char *const parent = folder_of(folder);
        free(folder);
        folder = parent;
    }
    char *const path = *way == '/' ? text("%s/%s", way, name) : text("%s/%s/%s", folder, way, name);
    if (access(path, R_OK))
        fail("%s: %s. Keep bin/ and lib/ of the installation together.", path, strerror(errno));
    free(folder);
    free(self);
    return path;
}

bool is_for_our_machine(const char *path)
{
    struct prf_span own, bytes = {0};
    struct elf elf;
    const bool same = !map_file(THIS_PROGRAM, &own) && !elf_open(&elf, own) &&
                      !map_file(path, &bytes) && elf_same_target(&elf, bytes);
    unmap_file(bytes);
    unmap_file(own);
    return same;
}

char *find_program(const char *name)
{
    struct list folders = {0};
    char *found = NULL;
    list_add_split(&folders, variable("PATH"), ":");
    for (size_t i = 0; !found && i < folders.count; i++) {
        char *const path = text("%s/%s", folders.items[i], name);
        if (is_program(path) && !is_same_file(path, THIS_PROGRAM))
            found = path;
        else
            free(path);
    }
    list_free(&folders);
    return found;
}

static int start(pid_t *child, const char *path, char *const *words, int input, int output,
                 int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input != STDIN_FILENO)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    /* The child must not inherit the mask of write_whole_file. */
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    signal(SIGCHLD, SIG_DFL);
    fflush(stdout);
    const int error = posix_spawnp(child, path, &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool run_program(char *const *words, int output)
{
    pid_t child;
    int status = 0;
    const int error = start(&child, words[0], words, STDIN_FILENO, output, STDERR_FILENO);
    if (error || waitpid(child, &status, 0) < 0) {
        say("cannot run %s: %s", words[0], strerror(error ? error : errno));
        return false;
    }
    if (WIFSIGNALED(status))
        say("%s %s: %s", words[0], words[1], strsignal(WTERMSIG(status)));
    else if (status)
        say("%s %s failed", words[0], words[1]);
    return !status;
}

char *ask_program(const char *path, char *const *words)
{
    int ends[2];
    pid_t child;
    struct buffer answer = {0};
    if (pipe2(ends, O_CLOEXEC))
        fail("cannot make a pipe: %s", strerror(errno));
    const int error = start(&child, path, words, STDIN_FILENO, ends[1], ends[1]);
    close(ends[1]);
    read_descriptor(ends[0], &answer);
    close(ends[0]);
    if (!error)
        waitpid(child, NULL, 0);
    return (char *)answer.data;
}

bool filter_through(char *const *words, struct prf_span input, struct buffer *output)
{
    /* Files, as two pipes could each wait for the other. */
    FILE *const in = tmpfile(), *const out = tmpfile();
    pid_t child;
    int status = 0;
    const bool succeeded =
        in && out && (!input.size || fwrite(input.data, input.size, 1, in)) &&
        !fseek(in, 0, SEEK_SET) &&
        !start(&child, words[0], words, fileno(in), fileno(out), STDERR_FILENO) &&
        waitpid(child, &status, 0) == child && !status && !lseek(fileno(out), 0, SEEK_SET) &&
        !read_descriptor(fileno(out), output);
    if (in)
        fclose(in);
    if (out)
        fclose(out);
    return succeeded;
}

void become(char *const *words)
{
    fflush(stdout);
    execvp(words[0], words);
    const int error = errno;
    say("cannot run %s: %s", words[0], strerror(error));
    _exit(error == ENOENT ? NOT_FOUND : CANNOT_RUN);
}
