"""libprofile_checkpoint, and the trim option, which also leaves names out."""

import json
import os
import random
from pathlib import Path

import pytest
from kit.commands import KILLED, run, run_profiled
from kit.compilers import (
    COVERAGE, MCDC, PGO, READABLE_CLANGS, RELOCATION, Clang, each_mode, each_runtime,
)  # fmt: skip
from kit.outputs import LIVE, PLAIN, POOL, each_name, profiles
from kit.programs import build, build_main, many_functions
from kit.syscalls import run_disturbed, traced_calls

PADS = 3000
# A number calls that pad, "-" starts an interval, "reset" and "fork" do that, and the rest are paths.
SCRIPTED = many_functions(PADS) + """
    void in_library(void) __attribute__((weak));
    __attribute__((no_profile_instrument_function)) static int checkpoint(const char *path) {
        return libprofile_checkpoint(strcmp(path, "-") ? path : NULL);
    }
    void call(int pad) { pads[pad](); if (in_library && pad == 1) in_library(); }
    __attribute__((no_profile_instrument_function)) int main(int argc, char **argv) {
        int failures = 0;
        while (*++argv)
            if (**argv >= '0' && **argv <= '9') call(atoi(*argv));
            else if (!strcmp(*argv, "reset")) __llvm_profile_reset_counters();
            else if (!strcmp(*argv, "write")) __llvm_profile_write_file();
            else if (!strcmp(*argv, "fork")) { if (fork()) { wait(NULL); _exit(0); } }
            else failures += checkpoint(*argv) != 0;
        return failures;
    }"""


def ran(clang, *files):
    """Every function in the files, which must all have run."""
    counts = {name: values[0] for name, values in clang.read(*files).counters.items()}
    # Clang 11 and 12 ignore the attribute.
    drivers = ["call"] + ["main", "app.c:checkpoint"] * (clang.version < 13)
    return {name: count for name, count in counts.items() if name not in drivers}


def pads(*numbers):
    return {f"pad{number}": numbers.count(number) for number in numbers}


@each_name
@each_mode
@each_runtime
def test_each_holds_what_ran_since_the_last(clang, name, mode, runtime):
    app = build(clang, SCRIPTED, *mode, runtime=runtime)
    run_profiled(name, app, 5)
    steps = "2 - 7 7 2999 a/b/one write 7 0 two".split()
    assert run_profiled(name, app, *steps).stderr == ""
    assert (ran(clang, "a/b/one"), ran(clang, "two")) == (pads(7, 7, 2999), pads(7, 0))
    assert clang.read("two").values() == (pads(7, 0) if mode == PGO else {})
    assert os.path.getsize("two") < 1024
    whole = clang.read()
    assert [whole[f"pad{n}"] for n in (2, 7, 2999, 0, 5)] == [1, 3, 1, 1, name != PLAIN]


@pytest.mark.parametrize("version", READABLE_CLANGS)
@pytest.mark.parametrize("compress", ["true", "false"])
def test_random_intervals_with_every_compiler(version, compress):
    clang, choose = Clang(version), random.Random(version)
    app = build(clang, SCRIPTED, *COVERAGE, "-mllvm", f"-enable-name-compression={compress}")
    tests = [choose.choices(range(PADS), k=size) for size in (1, 40, 600)]
    run_profiled(PLAIN, app, *(word for n, test in enumerate(tests) for word in (*test, f"t{n}")))
    assert [ran(clang, f"t{n}") for n in range(3)] == [pads(*test) for test in tests]


def test_llvm_cov_reports_as_on_the_test_run_alone(clang):
    def report(raw):
        run(clang.tool("llvm-profdata"), "merge", raw, "-o", "x.profdata")
        result = run(clang.tool("llvm-cov"), "export", app, "--instr-profile=x.profdata")
        return json.loads(result.stdout), result.stderr

    app = build(clang, SCRIPTED)
    run_profiled(PLAIN, app, 3, 4, "first", 1, 4, 4, 900, "second")
    run_profiled("alone", app, 1, 4, 4, 900)
    assert report("second") == report("alone") != report("first")


@pytest.mark.parametrize("version", [14, 22])
@each_runtime
def test_all_modules_go_to_one_file_in_one_version(clang, runtime, version):
    library = build(Clang(version), "void in_library(void) {} void idle(void) {}", *COVERAGE,
                    "-shared", "-fPIC", name="libx.so", runtime=runtime)
    app = build(clang, SCRIPTED, *COVERAGE, "-Wl,--no-as-needed", library, runtime=runtime)
    run_profiled(POOL, app, 1, 1, "one", 2, "two")
    assert (ran(clang, "one"), ran(clang, "two")) == (pads(1, 1) | {"in_library": 2}, pads(2))


def test_an_interval_in_which_nothing_ran_replaces_the_file(clang):
    run_profiled(PLAIN, build(clang, SCRIPTED), 7, "t", "t")
    assert not any(any(counters) for counters in clang.read("t").counters.values())
    run(clang.tool("llvm-profdata"), "show", "t")


@pytest.mark.parametrize("name, flags", [(PLAIN, []), (LIVE, []), (LIVE, RELOCATION)])
def test_a_reset_starts_an_interval_and_a_child_goes_on(clang, name, flags):
    app = build(clang, SCRIPTED, *COVERAGE, *flags)
    run_profiled(name, app, 1, 1, "-", 2, "reset", 1, "one", 3, "fork", 1, "two")
    assert ran(clang, "one") == pads(1)
    assert ran(clang, "two") == (pads(1) if name == LIVE else pads(3, 1))


@each_mode
def test_a_live_child_that_gets_no_slot_goes_on(clang, mode):
    app = build_main(clang, """TIMES(100) call();
        libprofile_checkpoint(NULL);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 100});
        if (fork()) return wait(NULL) < 0;
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 100});
        call();
        return libprofile_checkpoint("child");""", *mode,
        before="void (*volatile f)(void) = work; void call(void) { f(); }")
    run_profiled(LIVE, app)
    assert clang.read("child")["work"] == 1
    assert clang.read("child").values() == ({"work": 1} if mode == PGO else {})


@pytest.mark.parametrize("name", [POOL, LIVE])
def test_counters_that_are_cleared_by_hand_before_a_test(clang, name):
    app = build_main(clang, """char *counters = __llvm_profile_begin_counters();
        memset(counters, 0, __llvm_profile_end_counters() - counters);
        libprofile_checkpoint(NULL);
        TIMES(atoi(argv[1])) work();
        return libprofile_checkpoint("test");""")
    for calls in 9, 5, 2:
        run_profiled(name, app, calls)
        assert clang.read("test")["work"] == calls
    assert clang.read()["work"] == 16


@pytest.mark.parametrize("path, cause", [("/dev/null/t", "Not a directory"), (PLAIN, "busy"),
                                         ("x" * 5000, "too long"), ("", "No such file")],
                         ids=["no-directory", "in-use", "long", "empty"])
def test_a_failure_leaves_the_interval(clang, path, cause):
    said = run_profiled(PLAIN, build(clang, SCRIPTED), 1, path, 2, "t", status=1).stderr
    assert said.startswith("LLVM Profile Error: ") and cause in said and said.count("\n") == 1
    assert ran(clang, "t") == pads(1, 2)
    assert clang.read()["pad1"] == 1


def test_a_fault_at_any_write_leaves_the_interval_and_no_bad_file(clang):
    command = [build(clang, SCRIPTED), *range(200), "t", "u"]
    calls = traced_calls("/dev/null", *command)
    writes = [number for number, call in enumerate(calls, 1) if call == "pwrite64"]
    assert len(writes) > 2
    for number in writes[:-1]:
        for file in "t", "u":
            Path(file).unlink(missing_ok=True)
        run_disturbed("/dev/null", "fail=5", number, "pwrite64", *command, status=1)
        assert (os.path.getsize("t"), ran(clang, "u")) == (0, pads(*range(200)))


@pytest.mark.parametrize("flags, cause", [
    (MCDC, "MC/DC"), (COVERAGE + ["-mllvm", "-enable-single-byte-coverage"], "one-byte"),
    (PGO + ["-mllvm", "-pgo-temporal-instrumentation"], "first-call"),
    (COVERAGE + ["-mllvm", "-profile-correlate=binary"], "correlated"),
], ids=["mcdc", "bytes", "temporal", "correlated"])
def test_what_cannot_be_subtracted_is_refused(clang, flags, cause):
    app = build_main(clang, 'return argc && argv && libprofile_checkpoint("t");', *flags)
    said = run_profiled(PLAIN, app, status=1).stderr
    assert said.startswith('LLVM Profile Error: Cannot make a checkpoint of "./app": ')
    assert cause in said and not os.path.exists("t")


def test_counts_of_running_threads_fall_in_exactly_one_interval(clang):
    before = "void *spin(void *unused) { TIMES(3000000) work(); return 0; }"
    body = """pthread_t thread; char path[32]; pthread_create(&thread, 0, spin, 0);
        TIMES(50) { sprintf(path, "t/%ld.profraw", i_); libprofile_checkpoint(path); }
        pthread_join(thread, 0); libprofile_checkpoint("t/last.profraw"); raise(SIGKILL);"""
    run_profiled(LIVE, build_main(clang, body, before=before), status=KILLED)
    assert clang.read(*profiles("t"))["work"] == clang.read()["work"] == 3000000


@each_mode
@pytest.mark.parametrize("name", [PLAIN, POOL, "/dev/stdout"])
def test_trim_gives_small_files_with_the_same_counts(clang, mode, name):
    app = build(clang, SCRIPTED, *mode)
    result = run_profiled(name, app, 7, "write", 7, "write", 9, options="trim=1", text=False)
    Path("sent").write_bytes(result.stdout)
    (file,) = profiles() or [Path("sent")]
    assert (ran(clang, file), result.stderr) == (pads(7, 7, 9), b"")
    assert file.stat().st_size < 2048


def test_a_trimmed_pool_stops_growing(clang):
    app = build(clang, many_functions(100) + "int main(int n, char **v) { pads[atoi(v[1])](); }")
    sizes = []
    for number in [*range(100), *range(100)]:
        run_profiled(POOL, app, number, options="trim=1")
        sizes.append(profiles()[0].stat().st_size)
    assert sizes[0] < 512 and sizes[60] == sizes[-1]
    assert {clang.read()[f"pad{number}"] for number in (0, 50, 99)} == {2}
