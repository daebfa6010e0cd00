"""LIBPROFILE_OPTIONS: how it is read, and what each option does."""

import os
import shutil
import signal
import struct
from pathlib import Path

import pytest
from kit.commands import KILLED, run, run_profiled
from kit.compilers import COVERAGE, LINKERS, PGO, READABLE_CLANGS, Clang, each_runtime
from kit.outputs import PLAIN, POOL, file_names, profiles
from kit.programs import build, many_functions, source
from kit.puppet import build_plugin, build_puppet

FUNCTIONS = ("work", "lib_work", "plugin_work")
MIXES = [("static", "static"), ("shared", "shared"), ("static", "shared"), ("shared", "static")]


def test_help_is_printed_once_and_the_program_goes_on(clang):
    text = build_puppet(library="static")(PLAIN, "work=5", options="help=1", noisy=True).stderr
    assert [line.split("=")[0].strip() for line in text.splitlines()[1:]] == [
        "help", "verbose", "raw_version", "live", "scope", "sparse", "trim", "keep",
        "environment", "atomic", "dump_signal"]
    assert clang.read()["work"] == 5


def test_verbose(app):
    text = app(PLAIN, "", options="verbose=1", noisy=True).stderr
    assert "Recognised raw version 10 from " in text
    assert text.count(f'Wrote raw version 10 to "{PLAIN}"') == 1


@pytest.mark.parametrize("options, live", [
    ("live=1", 1), ("LIVE=True", 1), ("keep=0, live = yes", 1), ("keep=no live=on", 1),
    ("::live=1:", 1), ("live", 1), ("live=1:live=off", 0), (" ", 0),
])
def test_spellings(app, options, live):
    assert app(PLAIN, "show-live", options=options).stdout == f"{live}\n"


@pytest.mark.parametrize("item, named", [
    ("lvie=1", '"lvie"'), ("keep=maybe", '"maybe" for keep'), ("keep=", "keep"), ("=1", '""'),
    ("raw_version=4", '"4"'), ("raw_version=4294967306", "4294967306"), ("scope", "scope"),
    ("dump_signal=KILL", '"KILL"'), ("dump_signal=999", '"999"'), ("dump_signal=segv", '"segv"'),
    ("%s%n=1", '"%s%n"'), pytest.param("x" * 9000, "xxx...xxx", id="long"),
])
def test_a_bad_item_is_named_once_and_the_rest_applies(item, named):
    result = build_puppet(library="static")(PLAIN, "show-live", options=f"{item}:live=1",
                                                noisy=True)
    assert result.stderr.startswith("LLVM Profile Warning: ") and named in result.stderr
    assert (result.stderr.count("\n"), result.stdout) == (1, "1\n")


BAKED = """
const char *libprofile_default_options(void) { return "live=1"; }
void lib_work(void);
int main(void) { lib_work(); printf("%d", __llvm_profile_is_continuous_mode_enabled());
                 fflush(stdout); _exit(0); }"""


@each_runtime
def test_baked_defaults_reach_libraries_and_yield_to_the_variable(clang, runtime):
    library = clang.link("lib.so", *COVERAGE, "-shared", "-fPIC",
                         source("lib.c", "void lib_work(void) {}"), runtime=runtime)
    program = clang.link("app", *COVERAGE, source("main.c", BAKED), library, runtime=runtime)
    assert run_profiled(PLAIN, program).stdout == "1"
    assert clang.read()["lib_work"] == 1
    assert run_profiled(PLAIN, program, options="live=0").stdout == "0"


if os.geteuid() == 0:  # nobody else can give a file to any group

    def test_a_set_id_program_ignores_the_variable(app):
        shutil.copy(app.path, "app")
        os.chown("app", -1, 65534)
        os.chmod("app", 0o2755)
        result = run_profiled(PLAIN, "./app", "show-live", options="live=1:help=1")
        assert (result.stdout, result.stderr) == ("0\n", "")


@pytest.mark.parametrize("live", [0, 1])
@pytest.mark.parametrize("version", range(5, 12))
def test_raw_version_applies_to_files_and_buffers(app, version, live):
    for _ in range(2):
        app(POOL, "work=5 buffer=copy", options=f"raw_version={version}:live={live}")
    for path in (*profiles(), Path("copy")):
        assert struct.unpack_from("<I", path.read_bytes(), 8) == (version,)
    app("again", f"merge={profiles()[0]}", options="raw_version=10")
    assert Clang(22).read("again")["work"] == 10


@pytest.fixture(params=MIXES, ids="-".join)
def three_modules(request):
    """Runs steps in a program with a library and a plugin. None is linked with an export flag."""
    own, theirs = request.param
    program = build_puppet(runtime=own, library=theirs)
    plugin = build_plugin(runtime=theirs)
    return lambda steps, **more: program(POOL, f"load={plugin} {steps}", **more)


def counts(clang, *files):
    profile = clang.read(*files)
    return [profile.counters.get(function, [None])[0] for function in FUNCTIONS]


@pytest.mark.parametrize("steps, by_module, by_process", [
    ("write _exit", [5, None, None], [5, 3, 2]),
    ("call=plugin_write _exit", [None, None, 2], [5, 3, 2]),
    ("dump work=1 lib=1 plug=1", [5, 4, 3], [5, 3, 2]),
    ("reset work=1 lib=1 plug=1", [1, 4, 3], [1, 1, 1]),
    ("call=plugin_reset", [5, 3, 0], [0, 0, 0]),
    ("unload reset lib=1", [0, 4, 2], [0, 1, 2]),
])
def test_scope(three_modules, clang, steps, by_module, by_process):
    for scope, expected in (("module", by_module), ("process", by_process)):
        shutil.rmtree("out", ignore_errors=True)
        three_modules(f"work=5 lib=3 plug=2 {steps}", options=f"scope={scope}")
        assert counts(clang) == expected


@pytest.mark.parametrize("name", ["mine", "mine%c"])
def test_a_process_wide_name(three_modules, clang, name):
    three_modules(f"work=5 lib=3 plug=2 name={name}", options="scope=process")
    assert (counts(clang, "mine"), file_names()) == ([5, 3, 2], [])


@each_runtime
def test_a_plugin_loaded_later_takes_its_name_from_outside(clang, runtime):
    steps = f"name=mine work=5 load={build_plugin(runtime=runtime)} plug=2"
    build_puppet(runtime=runtime)(POOL, steps, options="scope=process")
    assert (counts(clang, "mine"), counts(clang)) == ([5, None, None], [None, None, 2])


def test_the_calls_for_all_modules_need_no_option(three_modules, clang):
    assert three_modules("work=9 lib=9 plug=9 reset-all work=5 lib=3 plug=2 write-all kill",
                         status=KILLED).stdout == "0\n"
    assert counts(clang) == [5, 3, 2]


@pytest.mark.parametrize("linker", LINKERS)
def test_a_plain_program_reaches_a_stripped_plugin_that_exports_one_name(clang, linker):
    flags = [f"-fuse-ld={linker}", "-flto", "-s", "-Wl,--gc-sections"]
    exports = Path("exports").resolve()
    exports.write_text("{ global: plugin_work; local: *; };")
    plugin = build_plugin([*COVERAGE, *flags, f"-Wl,--version-script={exports}"])
    build_puppet(flags)(POOL, f"load={plugin} plug=9 reset plug=2 write _exit",
                            options="scope=process")
    assert counts(clang) == [None, None, 2]


def test_dump_signal_reaches_every_module(three_modules, clang):
    three_modules("work=5 lib=3 plug=1 raise=10 plug=1 raise=10 work=1 kill",
                  options="dump_signal=10", status=KILLED)
    assert counts(clang) == [5, 3, 2]


@pytest.mark.parametrize("name, number", [
    ("USR2", signal.SIGUSR2), ("sigterm", signal.SIGTERM), ("SIGRTMIN+2", signal.SIGRTMIN + 2),
])
def test_dump_signal_by_name(app, clang, name, number):
    app(PLAIN, f"work=5 raise={int(number)} work=2 _exit", options=f"dump_signal={name}")
    assert clang.read()["work"] == 5


def test_dump_signal_does_not_break_a_blocking_call_or_count_twice(app, clang):
    with app.paused(POOL, "work=5 pause work=2", options="dump_signal=usr1") as process:
        for _ in range(200):
            process.send_signal(signal.SIGUSR1)
    assert clang.read()["work"] == 7


@each_runtime
def test_dump_signal_outlives_the_plugin_that_set_it_up(clang, runtime):
    host = build_puppet(["-DSTOCK", *COVERAGE], "stock")
    plugin = build_plugin(runtime=runtime)
    host("out/%m.profraw", f"load={plugin} plug=2 raise=10 plug=1 unload raise=10",
         options="dump_signal=10", status=-signal.SIGUSR1)
    assert clang.read()["plugin_work"] == 3


def sparse_program(clang, count):
    return build(clang, many_functions(count) + """
        int main(int argc, char **argv) { while (*++argv) pads[atoi(*argv)](); }""")


def report(clang, program, directory):
    run(clang.tool("llvm-profdata"), "merge", *profiles(directory), "-o", "all.profdata")
    result = run(clang.tool("llvm-cov"), "export", program, "--instr-profile=all.profdata")
    return result.stdout, result.stderr


@pytest.mark.parametrize("name", ["%p", "%m"])
@pytest.mark.parametrize("version", READABLE_CLANGS)
def test_a_sparse_report_equals_the_full_one(version, name):
    clang = Clang(version)
    program = sparse_program(clang, 200)
    for calls in ([], [7, 7], [199, 0], [7]):
        run_profiled(f"full/{name}.profraw", program, *calls)
        run_profiled(f"out/{name}.profraw", program, *calls, options="sparse=1")
    assert report(clang, program, "out") == report(clang, program, "full")
    profile = clang.read()
    assert {f: profile[f] for f in profile.counters} == {
        "main": 4, "pad7": 3, "pad199": 1, "pad0": 1}


@pytest.mark.parametrize("extra", [["-fcoverage-mcdc"], ["-mllvm", "-enable-single-byte-coverage"]],
                         ids=["mcdc", "bytes"])
@pytest.mark.parametrize("version", [19, 22])
def test_sparse_reports_with_templates_and_other_counters(version, extra):
    clang = Clang(version)
    program = clang.link("app", *COVERAGE, *extra, source("main.cpp", """
        template <class T> bool both(T a, T b) { return a && b; }
        inline bool unused(int a, int b) { return a || b; }
        bool idle(long a, long b) { return a || both(a, b); }
        int main(int argc, char **) { both(argc > 1, argc > 2); }""", prelude=False), cxx=True)
    for arguments in ([], [1], [1, 2]):
        run_profiled("full/%m.profraw", program, *arguments)
        run_profiled(POOL, program, *arguments, options="sparse=1")
    assert report(clang, program, "out") == report(clang, program, "full")
    assert "_Z4idlell" not in clang.read().counters


def test_sparse_files_are_small(clang):
    program = sparse_program(clang, 5000)
    run_profiled("full", program)
    for test in range(50):
        run_profiled("out/%p-%m.profraw", program, test, options="sparse=1")
    assert sum(path.stat().st_size for path in profiles()) < 5 * Path("full").stat().st_size
    assert (clang.read()["main"], clang.read()["pad7"]) == (50, 1)


def test_sparse_keeps_values(clang):
    build_puppet(PGO)(POOL, "a=7", options="sparse=1")
    assert "work" not in clang.read().counters
    build_puppet(PGO)(POOL, "a=7 write b=3", options="sparse=1")
    values = clang.read().values()
    assert (values["target_a"], values["target_b"]) == (14, 3)


@each_runtime
def test_atomic_value_counts(clang, runtime):
    program = clang.link("app", *PGO, "-fprofile-update=atomic", "-pthread", source("main.c", """
        void target_a(void) {}
        void target_b(void) {}
        void via(void (*target)(void)) { target(); }
        void *race(void *unused) { TIMES(500000) via(target_a), via(target_b); return NULL; }
        int main(void) {
            pthread_t threads[4];
            TIMES(4) pthread_create(&threads[i_], NULL, race, NULL);
            TIMES(4) pthread_join(threads[i_], NULL);
        }"""), runtime=runtime)
    run_profiled(PLAIN, program, options="atomic=1")
    assert clang.read().values() == {"target_a": 2000000, "target_b": 2000000}
