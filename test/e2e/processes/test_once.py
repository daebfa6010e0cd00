"""Each event is counted once, whatever happens to processes and files meanwhile."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from kit.commands import KILLED, in_namespaces, run_profiled, run_together
from kit.compilers import COVERAGE, PGO
from kit.environments import needs, once
from kit.outputs import LIVE, LIVE_PLAIN, PLAIN, POOL, each_name, profiles
from kit.programs import build_main
from kit.puppet import build_puppet

pytestmark = needs("locks")

HAS_SERIAL_NUMBERS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 9)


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
@needs("attributes", "proc")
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


@pytest.mark.parametrize("name", [PLAIN, LIVE_PLAIN, "out/%p.profraw"])
@pytest.mark.parametrize("keep", [0, 1])
@pytest.mark.parametrize("own_proc", [[], ["--mount-proc"]], ids=["hosts-proc", "own-proc"])
@needs("proc")
def test_killed_containers_with_one_process_id_are_separate_runs(app, clang, name, keep, own_proc):
    for calls in 1, 2, 4, 8:
        # Process 1 cannot send itself SIGKILL, and this leaves as much behind.
        result = app(name, f"work={calls} write show-pid _exit", options=f"keep={keep}",
                     before=in_namespaces("-pf", *own_proc))
        assert result.stdout == "0\n1\n"
    assert [clang.read(path)["work"] for path in profiles()] == ([2, 4, 8, 1] if keep else [8])


@pytest.mark.parametrize("rebooted", [False, True])
@once
def test_the_same_process_numbers_after_a_reboot_are_another_run(clang, rebooted):
    """Exec keeps all of a process's numbers. Only the boot's name is changed."""
    body = "work(); if (argc > 1) { __llvm_profile_write_file(); execvp(argv[1], argv + 1); }"
    program, boot = build_main(clang, body), Path("/proc/sys/kernel/random/boot_id")
    for name in "ab":
        Path(name).write_text(name * 36)
    again = f"mount --bind {'b' if rebooted else 'a'} {boot} && exec {program}"
    run_profiled(PLAIN, *in_namespaces("-m"), "sh", "-c",
                 f'mount --bind a {boot} && exec {program} sh -c "{again}"')
    assert clang.read()["work"] == (1 if rebooted and HAS_SERIAL_NUMBERS else 2)


CHANGE_SERIAL_AND_EXEC = """
import os, struct, sys
path, name, number_step, time_step = sys.argv[1], "user.libprofile.by", *map(int, sys.argv[2:4])
number, time = struct.unpack("II", os.getxattr(path, name))
os.setxattr(path, name, struct.pack("II", (number + number_step) % 2**32, time ^ time_step))
os.execv(sys.argv[4], sys.argv[4:])
"""


@pytest.mark.parametrize("number_step, time_step, calls", [(0, 0, 2), (1000, 0, 1), (1000, 1, 2)],
                         ids=["same", "same-last-digits", "left-beside-a-newer-mark"])
@pytest.mark.skipif(not HAS_SERIAL_NUMBERS, reason="needs Linux 6.9")
@once
def test_a_starter_is_known_by_its_whole_serial_number(clang, number_step, time_step, calls):
    """Each processor has its own range of these, so two containers in a row can be 1,000 apart."""
    body = "work(); if (argc > 1) { __llvm_profile_write_file(); execv(argv[1], argv + 1); }"
    program = build_main(clang, body)
    run_profiled(PLAIN, program, sys.executable, "-c", CHANGE_SERIAL_AND_EXEC, PLAIN,
                 str(number_step), str(time_step), program)
    assert clang.read()["work"] == calls


@once
def test_a_starter_takes_its_mark_away_at_exit(app):
    def attributes():
        return [name for name in os.listxattr(PLAIN) if name.startswith("user.")]

    app(PLAIN, "work=1 write kill", status=KILLED)
    assert len(attributes()) == 1 + HAS_SERIAL_NUMBERS
    app(PLAIN, "work=1")
    assert attributes() == []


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
