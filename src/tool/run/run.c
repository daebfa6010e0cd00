#include "tool/common/command.h"

#include "tool/common/files.h"
#include "tool/common/programs.h"
#include "tool/per_test/collector.h"
#include "tool/run/fold.h"
#include "tool/run/linked/defaults.h"
#include "tool/run/per_thread.h"
#include "tool/run/pgo_use.h"
#include "tool/run/rust/doctests.h"
#include "tool/run/shims.h"
#include "tool/run/supervise.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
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
                            {"pgo-use", required_argument, NULL, USE_PGO},
                            {"per-thread", no_argument, NULL, 't'},
                            {"per-test", required_argument, NULL, 'T'},
                            {"output", required_argument, NULL, 'o'},
                            {0}},
    "usage: libprofile run [--coverage | --pgo | --pgo-use FILE] [OPTION]... -- COMMAND...\n"
    "\n"
    "Runs COMMAND so that every instrumented link by clang, rustc or cargo beneath it gets\n"
    "libprofile. The programs that it runs keep their counts in DIR as they go, so tests that\n"
    "crash or are killed count too. Runs add up in DIR. Exits as COMMAND does.\n"
    "\n"
    "  --coverage         also instrument all that is compiled, for source-based coverage\n"
    "  --pgo              the same, for profile-guided optimisation\n"
    "  --pgo-use FILE     instead, optimise all that is compiled with the profile in FILE\n"
    "  --per-thread       with --coverage or --pgo: exact counts without the cost of atomics\n"
    "  --per-test FOLDER  also keep what each process ran, for \"libprofile tests\"\n"
    "  -o, --output DIR   the folder for profiles; by default \"profiles\"\n"
    "\n"
    "Build from clean: make does not know that the flags have changed.\n"};

static char *scratch;

static void remove_scratch(void)
{
    remove_tree(scratch);
}

/* In a container, the folder for profiles may be the only place that can be written. */
static void make_scratch(const char *last_resort)
{
    const char *const chosen = variable("TMPDIR");
    const char *const places[] = {*chosen == '/' && is_plain_name(chosen) ? chosen : NULL, "/tmp",
                                  "/dev/shm", last_resort};
    for (size_t i = 0; i < PRF_LENGTH(places); i++) {
        if (!places[i])
            continue;
        scratch = text("%s/libprofile-XXXXXX", places[i]);
        /* Tests may run as another user, and reach the profiles through a link in here. */
        if (mkdtemp(scratch) && !chmod(scratch, 0711)) {
            atexit(remove_scratch);
            return;
        }
        free(scratch);
    }
    fail("cannot make a temporary folder: %s. Set TMPDIR to a writable one.", strerror(errno));
}

/* Returns its real path. */
static char *make_profile_folder(const char *folder)
{
    make_folder(folder);
    char *const path = realpath(folder, NULL);
    if (!path || access(path, W_OK))
        fail("cannot write profiles to %s: %s", folder, strerror(errno));
    return path;
}

/* `collector` is NULL without --per-test. */
static void direct_profiles(const char *folder, const struct collector *collector)
{
    char *path = text("%s", folder);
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
    set_variable("LLVM_PROFILE_FILE",
                 text("%s/%s%s%s", path, collector ? spool_name(collector) : "",
                      collector ? "/" : "", PRF_RUN_FILE_NAME));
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

static const char *likely_cause(enum mode mode)
{
    if (has_happened(LINKED_OURS) || has_happened(KEPT_STOCK))
        return "Instrumented code was built, but none ran, or the tests set "
               "LLVM_PROFILE_FILE. Run the tests under \"libprofile run\" too.";
    if (has_happened(LINKED_GCOV))
        return "The build uses gcov, whose counts go to .gcda files beside the objects.";
    if (has_happened(SAW_OTHER_LIBC))
        return "Build libprofile for the libc that the project uses.";
    if (has_happened(SAW_GCC))
        return "The build used gcc. Build from clean with CC=clang and CXX=clang++.";
    if (mode == AS_IT_IS)
        return "No instrumented program ran. Build from clean, with clang or rustc, under "
               "\"libprofile run --coverage\" or \"--pgo\".";
    if (has_happened(SAW_PLAIN_BUILD))
        return "No link was instrumented: the project turns that off, or passes -noprofilelib.";
    return "Nothing was linked by clang or rustc, and no instrumented program ran. If the build "
           "was up to date, clean it first.";
}

/* Returns the command's status, as wait gives it. */
static int run_to_the_end(char *const *command, bool *started)
{
    const int status = supervise(command);
    *started =
        !WIFEXITED(status) || WEXITSTATUS(status) < CANNOT_RUN || WEXITSTATUS(status) > NOT_FOUND;
    if (!*started && strpbrk(command[0], "= ") && !is_program(command[0]))
        say("COMMAND is not read by a shell. For that, write: libprofile run -- sh -c '...'");
    return status;
}

static struct collector *collect_tests(const char *path, const char *profiles)
{
    const size_t length = strlen(path);
    if (starts_with(profiles, path) && (!profiles[length] || profiles[length] == '/'))
        misused(&syntax, "--per-test needs a folder of its own, without the other profiles in it");
    return start_collector(profiles, path);
}

static int collect_profiles(enum mode mode, bool per_thread, const char *folder, const char *tests,
                            char *const *command)
{
    char *const path = make_profile_folder(folder);
    make_scratch(path);
    engage_shims(
        (struct run){mode, scratch, .folder = path, .command = command, .per_thread = per_thread});
    char *const tests_path = tests ? make_profile_folder(tests) : NULL;
    struct collector *const collector = tests ? collect_tests(tests_path, path) : NULL;
    if (current_mode() == ADD_COVERAGE || tests)
        engage_rustdoc(scratch, tests ? tests_path : "");
    free(tests_path);
    direct_profiles(path, collector);
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    const uint64_t before = fingerprint(path, start);
    bool started;
    const int status = run_to_the_end(command, &started);
    if (collector)
        finish_collector(collector);

    if (has_happened(KEPT_STOCK))
        say("a link for another machine or libc, or without libc, kept the stock runtime");
    if (has_happened(SAW_OTHER_LIBC))
        say("a link for another libc than libprofile's got no runtime, and counts nothing");
    if (started && (!is_folder(path) || fingerprint(path, start) == before))
        say("no profile was written to %s. %s", folder, likely_cause(mode));
    struct list files = {0};
    if (is_folder(path))
        find_files(&files, path, is_pool);
    fold_files(&files);
    list_free(&files);
    free(path);
    return status;
}

static int use_profile(const char *profile, char *const *command)
{
    char *const path = check_profile_to_use(profile, command);
    char *const here = realpath(".", NULL);
    make_scratch(here);
    engage_shims((struct run){USE_PGO, scratch, .profile = path, .command = command});
    bool started;
    const int status = run_to_the_end(command, &started);
    if (!status && !has_happened(SAW_PLAIN_BUILD) && !has_happened(LINKED_OURS))
        say("%s may not have been used. %s", profile,
            has_happened(SAW_GCC) ? "The build linked with gcc: use CC=clang and CXX=clang++."
                                  : "Nothing was linked by clang or rustc. If the build was up to "
                                    "date, clean it first.");
    free(here);
    free(path);
    return status;
}

int run_command(int count, char **words)
{
    enum mode mode = AS_IT_IS;
    const char *folder = NULL, *profile = NULL, *tests = NULL;
    bool per_thread = false;
    for (int option; (option = next_option(count, words, &syntax)) != -1;) {
        if (option == 'o')
            folder = optarg;
        else if (option == 'T')
            tests = optarg;
        else if (option == 't')
            per_thread = true;
        else if (mode != AS_IT_IS && mode != (enum mode)option)
            misused(&syntax, "choose one of --coverage, --pgo and --pgo-use");
        else if ((mode = (enum mode)option) == USE_PGO)
            profile = optarg;
    }
    if (profile && (!*profile || equal(profile, "--")))
        misused(&syntax, "name the profile after --pgo-use");
    if (profile && folder)
        misused(&syntax, "--pgo-use writes no profiles, so it takes no -o");
    if (per_thread && !instruments(mode))
        misused(&syntax, "--per-thread needs --coverage or --pgo");
    if (tests && (!*tests || equal(tests, "--")))
        misused(&syntax, "name a folder after --per-test");
    if (tests && (mode == ADD_PGO || mode == USE_PGO))
        misused(&syntax, "--per-test is for coverage, not for PGO");
    if (optind == count)
        misused(&syntax, "name the command to run");
    if (per_thread && !can_count_per_thread())
        say("counters stay atomic: --per-thread needs x86-64 and glibc 2.34 or later");

    const int status = profile ? use_profile(profile, words + optind)
                               : collect_profiles(mode, per_thread, folder ? folder : "profiles",
                                                  tests, words + optind);
    remove_scratch();
    end_as(status);
}
