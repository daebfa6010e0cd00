"""Pools that a release wrote must take the counts of every later one.

Each .pool file here is three runs of PROGRAM, built by clang 22 for x86-64, with the arguments
0, 0 and 1. They are never made again: a new layout adds new files.
"""

from pathlib import Path

import pytest
from kit.commands import run_profiled
from kit.compilers import MODES
from kit.outputs import LIVE, POOL, file_names, profiles
from kit.programs import build

PROGRAM = """
void a(void) {} void b(void) {} void c(void) {}
void (*targets[])(void) = {a, b, c};
int main(int argc, char **argv) { TIMES(5) targets[argv[1][0] - '0'](); }
"""
POOLS = {"coverage": ("coverage", POOL), "pgo": ("pgo", POOL), "live": ("pgo", LIVE)}


@pytest.mark.parametrize("kind", POOLS)
def test_pool_of_version_1_0(clang, kind):
    mode, name = POOLS[kind]
    app = build(clang, PROGRAM, *MODES[mode])
    run_profiled(name, app, 0)
    (pool,) = profiles()
    pool.write_bytes((Path(__file__).parent / f"1.0-{kind}.pool").read_bytes())
    for target in 1, 2:
        assert run_profiled(name, app, target).stderr == ""
    profile, expected = clang.read(), {"a": 10, "b": 10, "c": 5}
    assert file_names() == [pool.name]
    assert {function: profile[function] for function in expected} == expected
    assert profile.values() == (expected if mode == "pgo" else {})
