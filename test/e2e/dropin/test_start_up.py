"""What start-up reads, makes and empties, and when."""

from pathlib import Path

import pytest
from kit.cmake import native
from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, RUNTIMES, STOCK_CLANGS, Clang, each_runtime
from kit.outputs import LIVE, PLAIN, POOL, each_name, file_names, profiles
from kit.programs import WORK, build, build_main, source
from kit.puppet import build_puppet
from kit.rawfile import RawFile

with_stock_too = pytest.mark.parametrize("runtime", RUNTIMES)

CHOOSER = WORK + """
__attribute__((constructor PRIORITY)) static void choose(void) {
    work();
    if (getenv("BY_CALL"))
        __llvm_profile_set_filename(getenv("CHOSEN"));
    else
        setenv("LLVM_PROFILE_FILE", getenv("CHOSEN"), 1);
}
int main(void) { TIMES(2) work(); }
"""


def config_flag():
    return [f"--config={native()}/share/libprofile/libprofile.cfg"]


@with_stock_too
@pytest.mark.parametrize("priority", ["", "(101)"], ids=["ordinary", "first"])
@pytest.mark.parametrize("how", [{}, {"BY_CALL": 1}], ids=["variable", "call"])
def test_a_constructor_chooses_the_name_and_no_other_file_is_touched(clang, runtime, priority, how):
    program = build(clang, CHOOSER, *COVERAGE, f"-DPRIORITY={priority}", runtime=runtime)
    Path("default.profraw").write_text("earlier")
    run(program, env={"CHOSEN": POOL, **how})
    run_profiled("default.profraw", program, env={"CHOSEN": POOL, **how})
    run_profiled("other/p.profraw", program, env={"CHOSEN": PLAIN, **how})
    assert sorted(clang.read(file)["work"] for file in profiles()) == [3, 6]
    assert Path("default.profraw").read_text() == "earlier"
    assert not Path("other").exists()


@each_runtime
def test_a_constructor_chooses_live_mode(clang, runtime):
    program = build(clang, CHOOSER.replace("work(); }", "work(); _exit(0); }"), *COVERAGE,
                    "-DPRIORITY=", runtime=runtime)
    run(program, env={"CHOSEN": LIVE})
    run(program, env={"CHOSEN": LIVE, "BY_CALL": 1})
    assert clang.read()["work"] == 6
    assert not Path("default.profraw").exists()


def test_an_archive_before_the_objects_starts_before_their_constructors():
    """A configuration file can put it nowhere else before clang 20."""
    clang = Clang(19)
    program = build(clang, CHOOSER, *COVERAGE, "-DPRIORITY=", runtime=config_flag())
    run(program, env={"CHOSEN": PLAIN})
    assert (file_names(), clang.read("default.profraw")["work"]) == ([], 3)
    Path("default.profraw").unlink()
    run(program, env={"CHOSEN": PLAIN, "BY_CALL": 1})
    assert clang.read()["work"] == 3
    assert not Path("default.profraw").exists()


def test_a_constructor_with_a_priority_precedes_even_that(clang):
    program = build(clang, CHOOSER, *COVERAGE, "-DPRIORITY=(200)", runtime=config_flag())
    run(program, env={"CHOSEN": PLAIN})
    assert clang.read()["work"] == 3
    assert not Path("default.profraw").exists()


@each_runtime
@each_name
def test_constructors_and_destructors_are_counted(clang, runtime, name):
    program = build_main(clang, "work();", runtime=runtime, before="""
        static void handler(void) { TIMES(2) work(); }
        __attribute__((constructor(101))) static void first(void) { TIMES(4) work(); }
        __attribute__((constructor)) static void later(void) {
            atexit(handler);
            TIMES(8) work();
            if (getenv("LEAVE")) exit(0);
        }
        __attribute__((destructor)) static void sooner(void) { TIMES(16) work(); }
        __attribute__((destructor(101))) static void last(void) { TIMES(32) work(); }""")
    run_profiled(name, program)
    assert clang.read()["work"] == 63
    run_profiled(f"left/{name}", program, env={"LEAVE": 1})
    assert clang.read(*profiles("left"))["work"] == 62


SHIM = """
#include <stdarg.h>
#include <sys/syscall.h>
/* Like most shims, it cannot serve a call until its constructor has run. */
static int ready;
__attribute__((constructor)) static void prepare(void) { ready = 1; }
#define FORWARD(type, name, parameters, ...) \\
    type name parameters { if (!ready) abort(); return syscall(SYS_##name, __VA_ARGS__); }
FORWARD(int, mkdir, (const char *path, mode_t mode), path, mode)
FORWARD(int, close, (int file), file)
FORWARD(int, ftruncate, (int file, off_t size), file, size)
FORWARD(pid_t, getpid, (void), 0)
FORWARD(pid_t, getppid, (void), 0)
"""


@each_runtime
@each_name
@pytest.mark.parametrize("host", ["stock", "static", "plain"])
def test_a_preloaded_instrumented_shim(clang, runtime, name, host):
    shim = build(clang, SHIM, *COVERAGE, "-shared", "-fPIC", name="shim.so", runtime=runtime)
    flags = (["-O0"], []) if host == "plain" else (COVERAGE, host)
    program = build_main(clang, "TIMES(5) getppid();", *flags[0], runtime=flags[1])
    if host == "stock":
        # A live file cannot be shared with stock, which empties a plain name as well.
        name = POOL
    assert run_profiled(name, program, env={"LD_PRELOAD": shim}).stderr == ""
    profile = clang.read()
    assert (profile["getppid"], "main" in profile.counters) == (5, host != "plain")


@with_stock_too
@pytest.mark.parametrize("name", ["p.profraw", "%m.profraw", "%4m.profraw", "%p.profraw"])
def test_the_directory_is_there_when_main_runs(runtime, name):
    build_puppet(runtime=runtime)(f"out/deep/{name}", "cd=out/deep _exit")
    assert len(file_names()) == (0 if "m." in name else 1)


def build_empty(clang, runtime, *more):
    """A program whose every function is filtered out."""
    Path("only.list").write_text("src:another_file.c\n")
    text = "__attribute__((weak)) void lib_work(); int main(void) { if (lib_work) lib_work(); }"
    return clang.link("empty", source("empty.c", text), *COVERAGE, "-fprofile-list=only.list",
                      "-Wl,--no-as-needed", *more, runtime=runtime)


@with_stock_too
def test_a_module_with_no_counters_replaces_a_stale_file_with_a_header(clang, app, runtime):
    program = build_empty(clang, runtime)
    app(PLAIN, "work")
    assert run_profiled(PLAIN, program).stderr == ""
    assert RawFile.load(PLAIN).header["records"] == 0
    assert clang.read().counters == {}


@each_runtime
@pytest.mark.parametrize("name", [POOL, LIVE], ids=["pool", "live"])
def test_a_module_with_no_counters_keeps_one_header_in_a_pool(clang, runtime, name):
    program = build_empty(clang, runtime)
    sizes = set()
    for _ in range(3):
        assert run_profiled(name, program).stderr == ""
        [file] = profiles()
        sizes.add(file.stat().st_size)
    assert len(sizes) == 1
    assert clang.read().counters == {}


@pytest.mark.parametrize("version", [version for version in STOCK_CLANGS if version != 23])
def test_an_empty_program_beside_an_instrumented_library_suits_each_reader(version):
    clang = Clang(version)
    library = build(clang, "void lib_work(void) {}", *COVERAGE, "-shared", "-fPIC", name="lib.so")
    program = build_empty(clang, "static", library)
    for number, name in enumerate([PLAIN, POOL, LIVE, "out/%c.profraw"]):
        assert run_profiled(f"{number}/{name}", program).stderr == ""
        assert clang.read(*profiles(str(number))).counters == {"lib_work": [1]}, name


@pytest.mark.parametrize("version", [version for version in STOCK_CLANGS if version != 23])
def test_an_empty_profile_merges_as_stocks_does(version):
    """Stock 13 and 14 leave an empty file in place of the header."""
    clang = Clang(version)
    run_profiled("full.profraw", build_main(clang, "TIMES(3) work();"))
    accepted_alone = []
    for runtime in "stock", "static":
        run_profiled(PLAIN, build_empty(clang, runtime))
        merge = [clang.tool("llvm-profdata"), "merge", PLAIN, "-o", "merged"]
        accepted_alone.append(run(*merge, status=None).returncode == 0)
        if accepted_alone[0]:
            assert clang.read(PLAIN, "full.profraw")["work"] == 3
    assert accepted_alone[1] >= accepted_alone[0]


def test_an_uninstrumented_program_under_the_configuration_file_touches_nothing(clang, app):
    app(PLAIN, "work=3")
    program = build_main(clang, "work();", "-O0", runtime=config_flag())
    for name in PLAIN, "other/%m.profraw", "other/%c.profraw":
        assert run_profiled(name, program).stderr == ""
    assert (clang.read()["work"], Path("other").exists()) == (3, False)
