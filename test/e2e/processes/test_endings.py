"""A process or a module that ends while the runtime has work to finish."""

import shutil

import pytest
from kit.commands import run_profiled
from kit.compilers import COVERAGE, PGO, each_runtime
from kit.environments import once
from kit.outputs import PLAIN, POOL, each_name, pad_counts
from kit.programs import build_main, cached_object, many_functions, megabytes_of_counters
from kit.puppet import build_plugin

pytestmark = once


@each_name
@pytest.mark.parametrize("ending, late", [("", 2), ("_exit(0);", 0)], ids=["returns", "exits"])
def test_a_large_module_is_written_before_and_after_destructors(clang, name, ending, late):
    large = cached_object(clang, megabytes_of_counters() + many_functions(2100), *COVERAGE)
    before = f"""void all_wides(void);
        __attribute__((destructor)) void late(void) {{ {ending} TIMES(2) all_wides(); }}"""
    run_profiled(name, build_main(clang, "all_wides();", *COVERAGE, large, before=before))
    assert pad_counts(clang.read(), "wide") == {1 + late}


@pytest.mark.parametrize("name", [PLAIN, POOL])
@pytest.mark.parametrize("count, step", [(1, 1), (12, 3), (13, 3), (12, 1), (20, 1)])
def test_destructors_count_in_few_places_or_many(clang, name, count, step):
    large = cached_object(clang, megabytes_of_counters() + many_functions(2100), *COVERAGE)
    late = [f"wide{number * step}" for number in range(count)]
    before = f"""void all_wides(void), {", ".join(f"{each}(int)" for each in late)};
        __attribute__((destructor)) void late(void) {{ {"".join(f"{each}(0);" for each in late)} }}"""
    app = build_main(clang, "all_wides();", *COVERAGE, large, "-Wl,--build-id", before=before)
    for _ in range(2):
        assert run_profiled(name, app).stderr == ""
    profile, runs = clang.read(), 2 if name == POOL else 1
    assert all(profile[f"wide{n}"] == runs * (1 + (f"wide{n}" in late)) for n in range(600))


def test_value_data_that_is_cut_during_exit_is_written_again(clang):
    before = """void (*volatile hook)(void) = work;
        __attribute__((destructor)) void late(void) {
            struct stat status;
            stat(__llvm_profile_get_filename(), &status);
            truncate(__llvm_profile_get_filename(), status.st_size - 16);
            work();
        }"""
    app = build_main(clang, "hook();", *PGO, before=before)
    assert "is damaged" in run_profiled(PLAIN, app).stderr
    profile = clang.read()
    assert (profile["work"], profile.values()) == (2, {"work": 1})


# The parent has the file's lock, and dies with it once the child has put off its own death.
ORPHAN = """
    int file = open(__llvm_profile_get_filename(), O_RDWR | O_CREAT, 0666);
    if (fcntl(file, F_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_len = 1})) return 1;
    int watch = inotify_init();
    inotify_add_watch(watch, __llvm_profile_get_filename(), IN_OPEN);
    if (fork()) {
        char event[256];
        read(watch, event, sizeof event);
        _exit(0);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    TIMES(5) work();
    if (argc == 1) exit(0);
    __llvm_profile_write_file();
    sleep(30);
    write(1, "outlived its parent", 19);
"""


@pytest.mark.parametrize("name", [PLAIN, POOL])
@pytest.mark.parametrize("words", [[], ["snapshot"]], ids=["exit", "snapshot"])
def test_a_parent_death_signal_waits_for_the_write(clang, name, words):
    app = build_main(clang, ORPHAN, before="#include <sys/inotify.h>\n#include <sys/prctl.h>\n")
    result = run_profiled(name, app, *words)
    assert (result.stdout, result.stderr, clang.read()["work"]) == ("", "", 5)


def test_a_write_leaves_the_parent_death_signal_set(clang):
    body = """int signal = 0;
        prctl(PR_SET_PDEATHSIG, SIGKILL); work(); __llvm_profile_write_file();
        prctl(PR_GET_PDEATHSIG, &signal);
        return signal != SIGKILL;"""
    run_profiled(PLAIN, build_main(clang, body, before="#include <sys/prctl.h>\n"))
    assert clang.read()["work"] == 1


HANDLER = """
    struct sigaction own = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    struct sigaction before, now;
    sigaddset(&own.sa_mask, SIGTERM);
    sigaction(SIGUSR1, &own, NULL);
    sigaction(SIGUSR1, NULL, &before);
    setenv("LIBPROFILE_OPTIONS", "dump_signal=usr1", 1);
    void *first = dlopen(argv[1], RTLD_NOW), *second = dlopen(argv[2], RTLD_NOW);
    ((void (*)(void))dlsym(second, "plugin_work"))();
    dlclose(first);
    raise(SIGUSR1);
    if (handled) return 1;
    dlclose(second);
    sigaction(SIGUSR1, NULL, &now);
    if (now.sa_sigaction != handler || now.sa_flags != before.sa_flags) return 2;
    TIMES(64)
        if (sigismember(&now.sa_mask, i_ + 1) != sigismember(&before.sa_mask, i_ + 1)) return 3;
    raise(SIGUSR1);
    return handled == SIGUSR1 ? 0 : 4;
"""


@each_runtime
@pytest.mark.parametrize("host", ["instrumented", "plain"])
def test_dlclose_restores_a_handler_with_its_flags_and_mask(clang, runtime, host):
    before = """volatile int handled;
        void handler(int number, siginfo_t *info, void *context) { handled = info->si_signo; }"""
    flags, own = (COVERAGE, runtime) if host == "instrumented" else (["-O0"], "stock")
    app = build_main(clang, HANDLER, *flags, before=before, runtime=own)
    plugins = [shutil.copy(build_plugin(runtime=runtime), f"./{n}.so") for n in range(2)]
    assert run_profiled(PLAIN, app, *plugins).stderr == ""
    assert clang.read()["plugin_work"] == 1
