"""Runs a row's program with each runtime in turn, and compares what they wrote."""

import random
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from programs import WORK, libraries, link, stopwatch

RUNTIMES = ("stock", "ours", "empty")
POOL, PLAIN = "p%m.profraw", "p.profraw"


@dataclass(frozen=True)
class Row:
    title: str
    program: str
    arguments: str = ""
    mode: str = "coverage"
    name: str = POOL
    options: str = ""
    fresh: bool = False  # every run makes a new file
    build_id: bool = True
    hint: bool = False  # so that .comment need not be read
    hardened: bool = False  # under a system call filter, with no new privileges
    shared: bool = False  # ours is the shared library
    functions: int = 0  # zero for the size that the command line gives
    rounds: int = 25
    mean: bool = False  # for a cost that only some runs pay; otherwise the median


@dataclass(frozen=True)
class Sample:
    """Nanoseconds, and KiB."""
    work: int  # the part of the run that a runtime can change
    whole: int
    peak: int


def directory_of(runtime: str) -> Path:
    return WORK / f"out-{runtime[:4]}"


def clear(runtime: str) -> None:
    shutil.rmtree(directory_of(runtime), ignore_errors=True)
    directory_of(runtime).mkdir(parents=True)


def output_of(*command: Path | str, **variables: str) -> str:
    result = subprocess.run(command, env=variables or None, check=True, capture_output=True,
                            text=True, errors="replace")
    assert not result.stderr, result.stderr
    return result.stdout


@cache
def googletests() -> list[str]:
    """Those that neither fork nor write to stderr."""
    program = link("googletest", "coverage", 1, "empty")
    names: list[str] = []
    suite = ""
    for line in output_of(program, "--gtest_list_tests").splitlines()[1:]:
        if not line.startswith(" "):
            suite = line.split()[0]
        elif "Death" not in suite + line:
            names.append(suite + line.split()[0])
    return names


def linked(row: Row, runtime: str) -> str:
    return "shared" if row.shared and runtime == "ours" else runtime


def arguments_of(row: Row, runtime: str, turn: int) -> list[str]:
    if row.program == "googletest":
        return [f"--gtest_filter={googletests()[turn * 7 % len(googletests())]}"]
    where = [str(libraries(row.mode, linked(row, runtime)))] if row.program == "loader" else []
    return [*row.arguments.split(), *where]


def measure(row: Row, runtime: str, directory: Path, turn: int = 0) -> Sample:
    for path in directory.iterdir() if row.fresh else ():
        path.unlink()
    program = link(row.program, row.mode, row.functions, linked(row, runtime), row.build_id,
                   hint=row.hint)
    variables = {"LLVM_PROFILE_FILE": str(directory / row.name), "LIBPROFILE_OPTIONS": row.options}
    if row.hardened:
        variables["HARDENED"] = "1"
    if row.mode == "gcov":
        variables |= {"GCOV_PREFIX": str(directory), "GCOV_PREFIX_STRIP": "99"}
    words = output_of(stopwatch(), program, *arguments_of(row, runtime, turn), **variables).split()
    life, computing, peak = map(int, words[-3:])
    # Live counters fault in main.
    if row.program == "exit" and "%c" not in row.name:
        return Sample(life - int(words[0]), life, peak)
    if row.program in ("buffers", "loops"):
        return Sample(int(words[0]), int(words[0]), peak)
    spent = computing if row.program == "loader" else life
    return Sample(spent, spent, peak)


def alternate(jobs: list[tuple[Row, str]], rounds: int) -> list[list[Sample]]:
    """Each job's samples. The first round only warms up. A job pays for some of what the one before
    it left behind, so each round has another order."""
    for runtime in RUNTIMES:
        clear(runtime)
    samples: list[list[Sample]] = [[] for _ in jobs]
    chance = random.Random(1)
    for turn in range(rounds + 1):
        for job in chance.sample(range(len(jobs)), len(jobs)):
            row, runtime = jobs[job]
            # What it costs to create a file depends on its place, so all use the same one.
            directory = directory_of("empty" if row.fresh else runtime)
            samples[job].append(measure(row, runtime, directory, turn))
    for row, runtime in jobs:
        if row.fresh:
            measure(row, runtime, directory_of(runtime))
    return [series[1:] for series in samples]


def functions_that_ran(runtime: str, stem: str = "*") -> list[str]:
    """Each with its counters and values."""
    files = directory_of(runtime).glob(f"{stem}.profraw")
    return output_of("llvm-profdata-22", "merge", "--text", "--sparse", "-o", "-", *files).split("\n\n")


def check_same_counters(stem: str = "*", among: str = "") -> None:
    def counters(runtime: str) -> list[str]:
        return [re.split("\n# Num Value Kinds", function)[0].strip()
                for function in functions_that_ran(runtime, stem) if among in function]

    assert counters("stock") == counters("ours") and "# Counter Values" in counters("ours")[0]


def check_same_values(row: Row) -> None:
    """Stock loses call targets across runs of a PIE, so this takes one run of each."""
    for runtime in RUNTIMES[:2]:
        clear(runtime)
        measure(row, runtime, directory_of(runtime))
    theirs, ours = ([sorted(function.splitlines()) for function in functions_that_ran(runtime)]
                    for runtime in RUNTIMES[:2])
    assert theirs == ours and any("# Num Value Kinds:" in function for function in ours)


def check(row: Row) -> None:
    if row.mode == "gcov":
        theirs, ours = ({file.name: file.read_bytes() for file in directory_of(runtime).iterdir()}
                        for runtime in RUNTIMES[:2])
        assert theirs == ours != {}
        return
    # The framework's own counts depend on the time that a test took.
    # Live children of the loader start with the counts of its main, where stock's share them.
    check_same_counters(among="TestBody" if row.program == "googletest"
                        else "module0" if row.arguments.startswith("fork ") and "%c" in row.name else "")
    if row.mode == "pgo":
        check_same_values(row)


def disk_kib(runtime: str) -> int:
    return sum(path.stat().st_blocks for path in directory_of(runtime).iterdir()) // 2
