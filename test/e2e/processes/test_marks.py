"""A run's starter is known again after exec and dlclose, and no other process is taken for it."""

import errno
import os
import re
import sys
from pathlib import Path

import pytest
from kit.commands import KILLED, in_namespaces, run_profiled, without_proc
from kit.environments import needs, once
from kit.outputs import LIVE_PLAIN, PLAIN, profiles
from kit.programs import build_main
from kit.syscalls import refusing

pytestmark = needs("locks")

HAS_SERIAL_NUMBERS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 9)

WRITE_AND_EXEC = "work(); if (argc > 1) { __llvm_profile_write_file(); execvp(argv[1], argv + 1); }"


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
    program, boot = build_main(clang, WRITE_AND_EXEC), Path("/proc/sys/kernel/random/boot_id")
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
    program = build_main(clang, WRITE_AND_EXEC)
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


def hiding(what):
    """The start of a command in which a process cannot find that out."""
    return {
        "serial": refusing([("pidfd_open", errno.EPERM)]),
        "proc": without_proc(),
        "all": ["sh", "-c", 'ulimit -n 4 && exec "$@"', "sh"],
    }[what]


each_hidden = pytest.mark.parametrize("hidden", ["serial", "proc", "all"])


@each_hidden
@pytest.mark.parametrize("runtime", ["stock", "static"])
@once
def test_a_starter_that_can_no_longer_look_itself_up_continues_its_run(clang, runtime, hidden):
    program = build_main(clang, WRITE_AND_EXEC, runtime=runtime)
    for _ in range(2):
        run_profiled(PLAIN, program, *hiding(hidden), program)
        assert clang.read()["work"] == 2


@once
def test_a_child_under_a_filter_continues_its_parents_run(app, clang):
    """The parent's lock goes at exec, which leaves only the mark."""
    parent = ["sh", "-c", '"$@"; exit', "sh", *hiding("serial"), app.path, "work=2"]
    run_profiled(PLAIN, build_main(clang, WRITE_AND_EXEC), *parent)
    assert clang.read()["work"] == 3


@each_hidden
@once
def test_a_killed_run_is_over_for_a_process_that_cannot_look_it_up(app, clang, hidden):
    app(PLAIN, "work=1 write kill", status=KILLED)
    app(PLAIN, "work=2", before=hiding(hidden))
    assert clang.read()["work"] == 2
