"""A program that confines itself to the system calls that stock needs, on pain of death."""

import errno
import signal

import pytest
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, PGO, each_mode, each_runtime
from kit.gcov import build_gcov, gcov_calls
from kit.outputs import LIVE, LIVE_PLAIN, PLAIN, POOL, each_name, pad_counts, profiles
from kit.programs import WORK, build_main, cached_object, many_functions, megabytes_of_counters
from kit.puppet import build_plugin
from kit.syscalls import refusing

# What stock's exit calls, with what its stdio and malloc do.
STOCKS = ("openat close read write lseek fstat newfstatat fcntl ftruncate mkdir mmap munmap getpid "
          "uname prctl brk getrandom exit_group")
LOADERS = "pread64 mprotect"


def confinement(calls=STOCKS):
    allowed = "".join(f"ALLOW({call})" for call in calls.split())
    return """
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #define ALLOW(name) \\
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    void confine(void) {
        struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), %s
                                      BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
        struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) _exit(77);
    }
    """ % allowed


@pytest.fixture(params=["bare", "container", "hardened-container"])
def host(request):
    """The start of a command. A container's filter is there before the program starts."""
    container = refusing([("kexec_load", errno.EPERM)])
    return {"bare": [], "container": container,
            "hardened-container": ["setpriv", "--no-new-privs", *container]}[request.param]


def run_twice(name, *command):
    """Gives the number of runs that the name should hold."""
    for _ in range(2):
        assert run_profiled(name, *command, status=3).stderr == ""
    return 1 if name in (PLAIN, LIVE_PLAIN) else 2


CALLS = "void (*volatile f)(void) = work; f(); confine(); TIMES(4) f();"


def test_the_filter_lets_stock_through_and_kills_for_any_other_call(clang):
    app = build_main(clang, f"{CALLS} if (argc > 1) getppid(); return 3;", *PGO,
                     before=confinement(), runtime="stock")
    assert run_twice(POOL, app) * 5 == clang.read()["work"]
    run_profiled(POOL, app, "trespass", status=-signal.SIGSYS)


@pytest.mark.parametrize("name", [PLAIN, POOL, LIVE, LIVE_PLAIN, "out/%p-%h-%4m.profraw"])
@each_mode
@each_runtime
def test_exit(clang, host, name, mode, runtime):
    app = build_main(clang, f"{CALLS} return 3;", *mode, before=confinement(), runtime=runtime)
    runs = run_twice(name, *host, app)
    profile = clang.read()
    assert profile["work"] == 5 * runs
    assert profile.values() == ({"work": 5 * runs} if mode == PGO else {})


@pytest.mark.parametrize("functions", [200, 6000])
@pytest.mark.parametrize("runtime", ["stock", "static"])
def test_a_plain_file_is_not_resized_at_exit(clang, functions, runtime):
    before = confinement(STOCKS.replace("ftruncate", "")) + many_functions(functions)
    run_twice(PLAIN, build_main(clang, f"{CALLS} return 3;", before=before, runtime=runtime))
    assert clang.read()["work"] == 5


@each_name
def test_snapshots_resets_and_a_new_name(clang, host, name):
    body = f"""{CALLS} __llvm_profile_write_file(); f(); __llvm_profile_dump();
        __llvm_profile_reset_counters(); __llvm_profile_set_filename("new/{name}");
        TIMES(2) f(); __llvm_profile_write_file(); f(); return 3;"""
    runs = run_twice(name, *host, build_main(clang, body, *PGO, before=confinement()))
    for directory, calls in ("out", 6 * runs), ("new", 3 * 2):
        profile = clang.read(*profiles(directory))
        assert (profile["work"], profile.values()) == (calls, {"work": calls})


@each_name
def test_a_module_of_megabytes(clang, host, name):
    large = cached_object(clang, megabytes_of_counters() + many_functions(2100), *COVERAGE)
    app = build_main(clang, "confine(); all_wides(); all_pads(); return 3;", *COVERAGE, large,
                     "-Wl,--build-id", before=confinement() + "void all_wides(), all_pads();")
    runs = run_twice(name, *host, app)
    profile = clang.read()
    assert pad_counts(profile) == pad_counts(profile, "wide") == {runs}


@each_name
@each_runtime
def test_a_plugin_that_is_loaded_afterwards(clang, host, name, runtime):
    body = """confine(); work(); void *plugin = dlopen(argv[1], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "plugin_work"))(); return 3;"""
    app = build_main(clang, body, before=confinement(f"{STOCKS} {LOADERS}"), runtime=runtime)
    runs = run_twice(name, *host, app, build_plugin(runtime=runtime))
    profile = clang.read()
    assert (profile["work"], profile["plugin_work"]) == (runs, runs)


@each_name
def test_a_filter_from_a_constructor(clang, host, name):
    before = confinement() + "__attribute__((constructor)) void early(void) { confine(); }"
    runs = run_twice(name, *host, build_main(clang, "work(); return 3;", before=before))
    assert clang.read()["work"] == runs


@each_runtime
def test_gcov(clang, host, runtime):
    text = f"{WORK}{confinement()} int main(void) {{ {CALLS} return 3; }}"
    app = build_gcov(clang, text, runtime=runtime)
    for _ in range(2):
        assert run(*host, app, status=3).stderr == ""
    assert gcov_calls(clang)["work"] == 10
