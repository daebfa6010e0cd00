#include "tool/common/command.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/run/shims.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const struct syntax syntax = {
    "+ho:",
    (const struct option[]){HELP_OPTION,
                            {"coverage", no_argument, NULL, ADD_COVERAGE},
                            {"pgo", no_argument, NULL, ADD_PGO},
                            {"output", required_argument, NULL, 'o'},
                            {0}},
    "usage: libprofile run [--coverage | --pgo] [-o DIR] -- COMMAND...\n"
    "\n"
    "Runs COMMAND so that every instrumented link by clang, rustc or cargo beneath it gets\n"
    "libprofile. The programs that it runs keep their counts in DIR as they go, so tests that\n"
    "crash or are killed count too. Runs add up in DIR. Exits as COMMAND does.\n"
    "\n"
    "  --coverage         also instrument all that is compiled, for source-based coverage\n"
    "  --pgo              the same, for profile-guided optimisation\n"
    "  -o, --output DIR   the folder for profiles; by default \"profiles\"\n"
    "\n"
    "Build from clean: make does not know that the flags have changed.\n"};

static char *scratch;

static void remove_scratch(void)
{
    remove_tree(scratch);
}

static void make_scratch(void)
{
    const char *const chosen = variable("TMPDIR");
    const bool usable = *chosen == '/' && is_plain_name(chosen) && is_folder(chosen);
    scratch = text("%s/libprofile-XXXXXX", usable ? chosen : "/tmp");
    /* Tests may run as another user, and reach the profiles through a link in here. */
    if (!mkdtemp(scratch) || chmod(scratch, 0711))
        fail("cannot make %s: %s", scratch, strerror(errno));
    atexit(remove_scratch);
}

static void direct_profiles(const char *folder)
{
    make_folder(folder);
    char *path = realpath(folder, NULL);
    if (!path || access(path, W_OK))
        fail("cannot write profiles to %s: %s", folder, strerror(errno));
    /* A profile name has no way to spell a percent sign. */
    if (strchr(path, '%')) {
        char *const link = text("%s/profiles", scratch);
        if (symlink(path, link))
            fail("cannot make %s: %s", link, strerror(errno));
        free(path);
        path = link;
    }
    /* Not %c, under which a program with the stock runtime would write nothing. */
    const char *const own = variable("LIBPROFILE_OPTIONS");
    set_variable("LIBPROFILE_OPTIONS", text("live=1%s%s", *own ? ":" : "", own));
    set_variable("LLVM_PROFILE_FILE", text("%s/%%m.profraw", path));
    free(path);
}

static bool is_pool(const char *path)
{
    return ends_with(path, ".profraw");
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Whether a change to the file after `start` might leave its time as it is: within one tick of the
 * file system's clock, or on tmpfs, where live counts advance it only when their program exits. */
static bool time_may_stand_still(const char *path, struct timespec written, struct timespec start)
{
    enum { TMPFS = 0x01021994 };
    const uint64_t longest_tick = nanoseconds((struct timespec){.tv_sec = 2}); /* FAT's */
    struct statfs system;
    return nanoseconds(start) - nanoseconds(written) <= longest_tick ||
           (!statfs(path, &system) && system.f_type == TMPFS);
}

/* A number that changes when a profile does. */
static uint64_t fingerprint(const char *folder, struct timespec start)
{
    struct list files = {0};
    struct buffer bytes = {0};
    uint64_t sum = 0;
    find_files(&files, folder, is_pool);
    for (size_t i = 0; i < files.count; i++) {
        struct stat status;
        if (stat(files.items[i], &status) || !status.st_size)
            continue;
        sum += nanoseconds(status.st_mtim);
        if (!time_may_stand_still(files.items[i], status.st_mtim, start) ||
            read_file(files.items[i], &bytes))
            continue;
        for (size_t at = 0; bytes.size - at >= sizeof sum; at += sizeof sum)
            sum += prf_load_u64(bytes.data + at);
    }
    free(bytes.data);
    list_free(&files);
    return sum;
}

/* Returns the command's status, as wait gives it. The signals stay blocked. */
static int supervise(char *const *command)
{
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}; /* job control stops us too */
    sigset_t awaited, before;
    sigfillset(&awaited);
    for (size_t i = 0; i < PRF_LENGTH(kept); i++)
        sigdelset(&awaited, kept[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    void (*const on_child)(int) = signal(SIGCHLD, SIG_DFL);

    const pid_t child = fork();
    if (child < 0)
        fail("cannot start %s: %s", command[0], strerror(errno));
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(command);
    }
    for (;;) {
        siginfo_t cause;
        int status;
        const int number = sigwaitinfo(&awaited, &cause);
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return status;
        /* A terminal signals the whole group, but on hanging up only the session's leader. */
        if (number > 0 && number != SIGCHLD && (cause.si_code != SI_KERNEL || number == SIGHUP))
            kill(child, number);
    }
}

static const char *likely_cause(enum mode mode)
{
    if (happened(scratch, LINKED_OURS) || happened(scratch, KEPT_STOCK))
        return "Instrumented code was built, but none ran, or the tests set or clear "
               "LLVM_PROFILE_FILE. Run the tests under \"libprofile run\" too.";
    if (happened(scratch, LINKED_GCOV))
        return "The build uses gcov, whose counts go to .gcda files beside the objects.";
    if (happened(scratch, SAW_OTHER_LIBC))
        return "Build libprofile for the libc that the project uses.";
    if (happened(scratch, SAW_GCC))
        return "The build used gcc. Build from clean with CC=clang and CXX=clang++.";
    if (mode == AS_IT_IS)
        return "No instrumented program ran. Build from clean, with clang or rustc, under "
               "\"libprofile run --coverage\" or \"--pgo\".";
    if (happened(scratch, SAW_PLAIN_BUILD))
        return "No link was instrumented: the project turns that off, or passes -noprofilelib.";
    return "Nothing was linked by clang or rustc, and no instrumented program ran. If the build "
           "was up to date, clean it first.";
}

static int end_as(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    const int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    remove_scratch();
    /* Our core file must not replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return 128 + number; /* the first process of a container outlives its own signal */
}

int run_command(int count, char **words)
{
    enum mode mode = AS_IT_IS;
    const char *folder = "profiles";
    for (int option; (option = next_option(count, words, &syntax)) != -1;) {
        if (option == 'o')
            folder = optarg;
        else if (mode != AS_IT_IS && mode != (enum mode)option)
            misused(&syntax, "choose one of --coverage and --pgo");
        else
            mode = (enum mode)option;
    }
    if (optind == count)
        misused(&syntax, "name the command to run");

    make_scratch();
    engage_shims(mode, scratch);
    direct_profiles(folder);
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    const uint64_t before = fingerprint(folder, start);
    const int status = supervise(words + optind);

    if (happened(scratch, KEPT_STOCK))
        say("a link for another machine or libc, or without libc, kept the stock runtime");
    if (happened(scratch, SAW_OTHER_LIBC))
        say("a link for another libc than libprofile's got no runtime, and counts nothing");
    const bool started =
        !WIFEXITED(status) || WEXITSTATUS(status) < CANNOT_RUN || WEXITSTATUS(status) > NOT_FOUND;
    if (!started && strpbrk(words[optind], "= ") && !is_program(words[optind]))
        say("COMMAND is not read by a shell. For that, write: libprofile run -- sh -c '...'");
    if (started && (!is_folder(folder) || fingerprint(folder, start) == before))
        say("no profile was written to %s. %s", folder, likely_cause(mode));
    return end_as(status);
}
