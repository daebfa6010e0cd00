"""Live mode with other kinds of instrumentation, in large modules, and against a model."""

import random
import resource
import shutil

import pytest
from kit.commands import KILLED, run_profiled
from kit.compilers import COVERAGE, LINKERS, PGO, RELOCATION, RUNTIMES, each_live_way, each_runtime
from kit.environments import needs, once
from kit.outputs import LIVE, LIVE_PLAIN, profiles
from kit.programs import build, source
from kit.puppet import PUPPET, Puppet, build_puppet

pytestmark = needs("mappings")


@pytest.mark.parametrize("flags, option", [
    (COVERAGE + ["-mllvm", "-profile-correlate=binary"], "--binary-file"),
    (PGO + ["-g", "-mllvm", "-disable-vp", "-mllvm", "-profile-correlate=debug-info"],
     "--debug-info"),
], ids=["binary", "debug-info"])
def test_correlation(clang, flags, option):
    program = build_puppet(flags)
    program(LIVE, "work=5 fork{ work=1 } wait kill", status=KILLED)
    program(LIVE, "work=2")
    # With no records to tell the functions apart, a child inherits all coverage counts.
    inherited = 5 if option == "--binary-file" else 0
    assert clang.read(arguments=[f"{option}={program.path}"])["work"] == 8 + inherited


def test_temporal(clang):
    program = build_puppet(PGO + ["-mllvm", "-pgo-temporal-instrumentation"])
    program(LIVE_PLAIN, "other=1 work=5 kill", status=KILLED)
    profile = clang.read()
    assert "main,other,work," in profile.text and profile["work"] == 5


@pytest.mark.parametrize("linker", LINKERS)
@once
def test_cxx_with_shared_inline_functions(clang, linker):
    common = "template <class T> T twice(T n) { return n + n; }\n"
    program = clang.link(
        "app", *COVERAGE, f"-fuse-ld={linker}", "-Wl,--gc-sections", "-ffunction-sections",
        source("a.cpp", common + "int a() { return twice(1); }", prelude=False),
        source("b.cpp", common + "int a(); static int early = a(); "
                                 "int main() { twice(2); _exit(0); }"), cxx=True)
    assert run_profiled(LIVE, program).stderr == ""
    assert clang.read()["_Z5twiceIiET_S0_"] == 2


@each_runtime
@pytest.mark.parametrize("native", ["main", "second"])
@pytest.mark.parametrize("linker", LINKERS)
@once
def test_lto_and_native_objects_together(clang, linker, native, runtime):
    texts = {"main": "void work(void); int main(void) { work(); }", "second": "void work(void) {}"}
    objects = [clang.compile(f"{name}.o", *COVERAGE, *([] if name == native else ["-flto"]),
                             source(f"{name}.c", text, prelude=False))
               for name, text in texts.items()]
    flags = ["-flto", f"-fuse-ld={linker}"]
    message = run_profiled(LIVE, clang.link("app", *flags, *objects, runtime=runtime)).stderr
    # lld puts the LTO object last, so libprofile lands between the two.
    assert message.count("name libprofile first on the link line too") == (linker == "lld")
    if message:
        clang.link("app", *flags, *RUNTIMES[runtime], *objects, runtime=runtime)
    assert run_profiled(LIVE, "./app").stderr == ""
    assert clang.read()["work"] == 2


@each_live_way
def test_a_module_with_megabytes_of_counters(clang, extra):
    padding = '__attribute__((used, retain, section("__llvm_prf_cnts"))) long padding[400000];'
    program = Puppet(build(clang, padding + PUPPET, *COVERAGE, *extra))
    program(LIVE, "work=1000")
    program(LIVE, "work=5 write other=9 reset work=2 live-off work=1")
    program("first%c", f"work=10 name={LIVE} fork{{ work=20 write }} wait kill", status=KILLED)
    assert (clang.read()["work"], clang.read()["other"]) == (1038, 0)


@needs("locks")
def test_a_buffer_shows_an_earlier_runs_byte_counters(clang):
    program = build_puppet(PGO + ["-mllvm", "-pgo-function-entry-coverage"])
    program(LIVE, "other=1")
    program(LIVE, "buffer=copy")
    assert (clang.read("copy")["other"], clang.read("copy")["work"]) == (1, 0)


def test_a_file_size_limit_does_not_kill_the_program(app, clang):
    result = app(LIVE_PLAIN, "work=5", noisy=True,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)))
    assert result.stderr.count("\n") == result.stderr.count("writing at exit instead") == 1
    assert clang.read()["work"] == 5


@needs("locks")
def test_a_damaged_file_is_set_aside(app, clang):
    app(LIVE, "work=100")
    (path,) = profiles()
    path.write_bytes(path.read_bytes()[:3000])
    assert "is damaged" in app(LIVE, "work=5 kill", noisy=True, status=KILLED).stderr
    assert clang.read()["work"] == 5


def test_a_child_that_shares_its_parents_slot_saves_nothing_twice(clang):
    build_puppet(PGO)(LIVE, "a=5 no-descriptors fork{ a=2 reset a=1 } wait close-all",
                          noisy=True)
    assert (clang.read()["via"], clang.read().values()["target_a"]) == (8, 5)


@pytest.mark.parametrize("flags", [COVERAGE, COVERAGE + RELOCATION, PGO],
                         ids=["coverage", "relocated", "pgo"])
@pytest.mark.parametrize("suffix", ["", "%m"])
@once
def test_live_and_ordinary_runs_agree_on_any_sequence_of_calls(clang, suffix, flags):
    program = build_puppet(flags)
    moves = ["write", "reset", f"name=one/p{suffix}.profraw", f"name=two/p{suffix}.profraw",
             "live-off", "live-on"]
    for seed in range(12):
        choose = random.Random(seed).choice
        # Each stretch has a bit of its own in the counts.
        steps = [word for bit in range(10) for word in (f"a={1 << bit}", choose(moves))]
        outcomes = []
        for live in (0, 1):
            for directory in ("one", "two"):
                shutil.rmtree(directory, ignore_errors=True)
            words = [step for step in steps if live or not step.startswith("live")]
            program(f"one/p{suffix}.profraw", words, options=f"live={live}")
            found = [clang.read(*profiles(d)) if profiles(d) else None for d in ("one", "two")]
            outcomes.append([(p.counters.get("via", [0])[0], p.values().get("target_a", 0))
                             if p else (0, 0) for p in found])
        assert outcomes[0] == outcomes[1], steps
