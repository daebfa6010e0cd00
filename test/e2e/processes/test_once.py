"""Each event is counted once, whatever happens to processes and files meanwhile."""

import shutil

import pytest
from kit.commands import KILLED, run_profiled, run_together
from kit.compilers import COVERAGE, PGO
from kit.environments import needs, once
from kit.outputs import LIVE, PLAIN, POOL, each_name, profiles
from kit.programs import build_main
from kit.puppet import build_puppet

pytestmark = needs("locks")


@each_name
def test_every_module_and_process_restores_a_removed_file(clang, name):
    program = build_puppet(PGO, library="static")
    with program.paused(name, "a=1 lib=1 write-all pause a=2 lib=2"):
        with program.paused(name, "a=4 lib=4 write-all pause a=8 lib=8"):
            shutil.rmtree("out")
    profile = clang.read()
    assert (profile["target_a"], profile["lib_work"]) == (15, 15)
    assert profile.values() == {"target_a": 15}


@pytest.mark.parametrize("name", ["out/%4m.profraw", "out/%4m%c.profraw", "out/%p.profraw"])
def test_children_on_other_files_of_the_name_repeat_nothing(clang, name):
    build_puppet(PGO)(name, "a=100 write " + "fork{ a=1 write a=1 } wait " * 6)
    profile = clang.read()
    assert (profile["target_a"], profile.values()) == (112, {"target_a": 112})


@pytest.mark.parametrize("name", [PLAIN, POOL, LIVE, "out/%p.profraw", "out/%4m.profraw"])
@pytest.mark.parametrize("child", ["", "__llvm_profile_write_file();"], ids=["exec", "write-exec"])
@once
def test_vfork(clang, name, child):
    body = f"""void (*volatile f)(void) = work;
        f();
        if (argc > 1) return 0;
        TIMES(4) {{
            if (!vfork()) {{ f(); {child} execl(argv[0], argv[0], "again", NULL); _exit(1); }}
            wait(NULL);
            if (i_ % 2) __llvm_profile_write_file();
        }}
        f();"""
    assert run_profiled(name, build_main(clang, body, *PGO)).stderr == ""
    profile = clang.read()
    assert (profile["work"], profile.values()) == (10, {"work": 10})


@pytest.mark.parametrize("name", [PLAIN, POOL])
@pytest.mark.parametrize("steps", ["dump live-on", "dump live-on reset", "dump reset live-on",
                                   "write live-on"])
@once
def test_live_mode_after_a_save_repeats_nothing(app, clang, name, steps):
    app(name, f"work=5 {steps} other=2 kill", status=KILLED)
    profile = clang.read()
    assert (profile["work"], profile["other"]) == (5, 2)


@pytest.mark.parametrize("live", [0, pytest.param(1, marks=needs("mappings"))])
def test_keep_leaves_earlier_files_alone_under_100_parallel_starts(app, clang, live):
    options = f"keep=1:live={live}"
    for _ in range(2):
        app(PLAIN, "other=1", options=options)
    earlier = {path: path.read_bytes() for path in profiles()}
    # The shell waits, so that it is the start-ups that come together.
    gated = ["sh", "-c", 'printf !; read _; exec "$@"', "sh", app.path, "work=1"]
    assert run_together(PLAIN, [gated] * 100, options=options) == ""
    assert {path: path.read_bytes() for path in earlier} == earlier
    profile = clang.read()
    assert (len(earlier), profile["other"], profile["work"]) == (2, 2, 100)


@pytest.mark.parametrize("name", [POOL, LIVE])
@once
def test_a_huge_counter_costs_only_its_function(clang, name):
    # The optimiser makes one addition of the loop's counter.
    before = """volatile uint64_t rounds = UINT64_C(1) << 57, sink;
        void spin(uint64_t n) { uint64_t sum = 0; while (n--) sum += 3; sink = sum; }"""
    app = build_main(clang, "if (argc > 1) spin(rounds); TIMES(5) work();", *COVERAGE, "-O2",
                     before=before)
    said = "".join(run_profiled(name, app, *words).stderr for words in ([], [], ["huge"], []))
    assert said.count("\n") == said.count("too large") == 1
    profile = clang.read()
    assert (profile["work"], len(profiles())) == (20, 1)
    assert max(profile.counters["spin"]) >= 1 << 55
