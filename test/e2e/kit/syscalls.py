"""Faults at the system call, where they reach a runtime that does not go through libc."""

import re
import signal
from pathlib import Path

from kit.commands import run_profiled
from kit.programs import build_tool

# How the tools report a program that was killed, as a shell does.
KILLED_UNDER_TOOL = 128 + signal.SIGKILL

_HEADER = Path("/usr/include/x86_64-linux-gnu/asm/unistd_64.h").read_text()
_NUMBERS = {name: int(number) for name, number in re.findall(r"__NR_(\w+) (\d+)", _HEADER)}
_NAMES = {number: name for name, number in _NUMBERS.items()}


def _names(text):
    return [_NAMES[int(number)] for number in text.split()]


def refusing(rules, log=None):
    """The start of a command that runs with the rules in force.

    A rule is (call, errno), or (call, errno, argument, mask, value) to refuse only the calls whose
    argument has that value under the mask. With a `log`, refused_calls tells which fired."""
    words = [":".join(map(str, [_NUMBERS[call], *rest])) for call, *rest in rules]
    return [build_tool("refuse"), *(["--log", log] if log else []), *words, "--"]


def refused_calls(log):
    """The name of each call that was refused, in order."""
    return _names(Path(log).read_text())


def traced_calls(name, *command, **more):
    """Runs a program that prints nothing, and gives the name of each system call that it made."""
    result = run_profiled(name, build_tool("inject"), "list", 0, *command, **more)
    assert result.stderr == ""
    return _names(result.stdout)


def run_disturbed(name, fault, number, call, *command, **more):
    """Runs it with a fault of test/tools/inject.c, which must hit `call` as call `number`."""
    result = run_profiled(name, build_tool("inject"), fault, number, *command, **more)
    assert result.stdout == f"disturbed {_NUMBERS[call]}\n", f"{fault} did not hit {call}"
    return result
