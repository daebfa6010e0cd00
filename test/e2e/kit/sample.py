"""A sample program, and the means to run it under stock and under libprofile."""

import shutil
from pathlib import Path

from kit.commands import run, run_profiled
from kit.compilers import COVERAGE, PGO
from kit.outputs import profiles
from kit.programs import source
from kit.rawfile import RawFile

JOBS = {"coverage": COVERAGE, "pgo": [*PGO, "-O2"]}

# Functions with one block have one counter, which every mode uses to count their calls.
LIBRARY = r"""
#include <string.h>
volatile int sink;
char from[9000], to[9000];
#define LEAF(name) __attribute__((noinline)) void name(void) { sink = __LINE__; }
LEAF(often)
LEAF(seldom)
LEAF(never)
LEAF(only_in_run_1)
LEAF(only_in_run_2)
__attribute__((noinline)) void call(void (*target)(void)) { target(); sink = 0; }
__attribute__((noinline)) void copy(size_t size) { memcpy(to, from, size); sink = 0; }
__attribute__((noinline)) int decide(int a, int b, int c) { return (a && b) || c; }
"""
MAIN = r"""
void often(void), seldom(void), only_in_run_1(void), only_in_run_2(void);
void call(void (*)(void)), copy(size_t);
int decide(int, int, int);
int main(int argc, char **argv) {
    const int n = atoi(argv[1]);
    if (n == 1) only_in_run_1();
    TIMES(50 * n) call(often);
    TIMES(20 * n) call(seldom);
    if (n == 2) only_in_run_2();
    TIMES(1 * n) copy(3);
    TIMES(2 * n) copy(16);
    TIMES(4 * n) copy(100);
    TIMES(8 * n) copy(8500);
    decide(n > 1, n > 2, 0);
    return 0;
}
"""
ONE_RUN, THREE_RUNS = [1], [1, 2, 3]


def expected_calls(runs):
    total = sum(runs)
    return {
        "often": 50 * total,
        "seldom": 20 * total,
        "never": 0,
        "only_in_run_1": runs.count(1),
        "only_in_run_2": runs.count(2),
    }


def calls(profile):
    return {name: profile[name] for name in expected_calls([])}


def compile_sample(clang, flags):
    return [
        clang.compile("main.o", source("main.c", MAIN), *flags),
        clang.compile("library.o", source("library.c", LIBRARY, prelude=False), *flags),
    ]


def link(clang, runtime, *arguments, cxx=False):
    """Without PIE, since stock merges call targets by their addresses."""
    program = clang.link(f"with-{runtime}", *arguments, "-no-pie", runtime=runtime, cxx=cxx)
    assert ("prf_this_" in run("nm", program).stdout) == (runtime != "stock")
    return program


def collect(program, runs, name="%m.profraw", options=None, warning=None):
    """Runs a program once for each argument, and returns the files. {} is the argument."""
    directory = Path(f"{program}.out")
    shutil.rmtree(directory, ignore_errors=True)
    for argument in runs:
        pattern = directory / name.format(argument)
        said = run_profiled(pattern, program, argument, options=options).stderr
        assert said == "" or (warning and warning in said), said
    return profiles(directory)


def readable(clang, files):
    """No llvm-profdata reads clang 23's files, so they are rewritten for that of 22."""
    if clang.version < 23:
        return files
    return [RawFile.load(path).save_as(10, f"{path}.v10") for path in files]


def read(clang, files, arguments=()):
    assert files
    return clang.read(*readable(clang, files), arguments=arguments)


def index(clang, files, output="merged.profdata"):
    run(clang.tool("llvm-profdata"), "merge", *readable(clang, files), "-o", output)
    return output
