"""Files that a release wrote must take the counts of every later one.

Each stored file is three runs of PROGRAM, built by clang 22 for x86-64 as its test does, with the
arguments 0, 0 and 1. They are never made again: a new layout adds new files.
"""

import lzma
import os
import struct
from pathlib import Path

import pytest
from kit.commands import run, run_profiled
from kit.compilers import MODES, PGO
from kit.gcov import gcda_files, gcov_calls
from kit.outputs import LIVE, POOL, file_names, profiles
from kit.programs import build, source
from kit.seals import PADS, SEAL

HERE = Path(__file__).parent
PROGRAM = """
void a(void) {} void b(void) {} void c(void) {}
void (*targets[])(void) = {a, b, c};
int main(int argc, char **argv) { TIMES(5) targets[argv[1][0] - '0'](); }
"""
POOLS = {"coverage": ("coverage", POOL), "pgo": ("pgo", POOL), "live": ("pgo", LIVE)}
TOTALS = {"a": 10, "b": 10, "c": 5}


def run_twice_more(name, app, **more):
    for target in 1, 2:
        assert run_profiled(name, app, target, **more).stderr == ""


def counts(profile):
    return {function: profile[function] for function in TOTALS}


@pytest.mark.parametrize("kind", POOLS)
def test_pool_of_version_1_0(clang, kind):
    mode, name = POOLS[kind]
    app = build(clang, PROGRAM, *MODES[mode])
    run_profiled(name, app, 0)
    (pool,) = profiles()
    pool.write_bytes((HERE / f"1.0-{kind}.pool").read_bytes())

    run_twice_more(name, app)
    assert (file_names(), counts(clang.read())) == ([pool.name], TOTALS)
    assert clang.read().values() == (TOTALS if mode == "pgo" else {})


def build_sealing(clang):
    return build(clang, PROGRAM + PADS, *PGO, "-Wl,--build-id=0x0123456789abcdef")


def test_sealed_pool_of_version_1_0(clang):
    app = build_sealing(clang)
    run_profiled(POOL, app, 0)
    (pool,) = profiles()
    seal = (HERE / "1.0-sealed.attribute").read_bytes()
    modified, _, _, uses = struct.unpack_from("<QQQI", seal)
    pool.write_bytes(lzma.decompress((HERE / "1.0-sealed.pool.xz").read_bytes()))
    os.setxattr(pool, SEAL, seal)
    os.utime(pool, ns=(modified, modified))

    run_twice_more(POOL, app)
    assert (file_names(), counts(clang.read()), clang.read().values()) == ([pool.name], TOTALS, TOTALS)
    # A seal that was not understood would have been replaced by a new one.
    assert struct.unpack_from("<QQQI", os.getxattr(pool, SEAL))[3] == uses + 2


def build_caller(clang):
    """The targets are in a library, so their calls go to a file beside the pool."""
    targets, main = PROGRAM.strip().rsplit("\n", 1)
    library = build(clang, targets, *PGO, "-shared", "-fPIC", name="lib.so")
    return build(clang, "extern void (*targets[])(void);" + main, *PGO, library)


def test_calls_file_of_version_1_0(clang):
    app = build_caller(clang)
    run_profiled(POOL, app, 0, options="scope=process")
    (calls,) = Path("out").glob("*.calls1.profraw")
    calls.write_bytes((HERE / "1.0.calls").read_bytes())
    names = file_names()

    run_twice_more(POOL, app, options="scope=process")
    assert (file_names(), clang.read().values()) == (names, TOTALS)


def build_for_gcov(clang):
    return clang.link("main", clang.compile("main.o", source("main.c", PROGRAM), "--coverage"),
                      "--coverage")


def test_gcda_file_of_version_1_0(clang):
    app = build_for_gcov(clang)
    Path("main.gcda").write_bytes((HERE / "1.0.arcs").read_bytes())
    for target in 1, 2:
        assert run(app, target).stderr == ""
    assert (gcda_files(), counts(gcov_calls(clang))) == (["main.gcda"], TOTALS)
