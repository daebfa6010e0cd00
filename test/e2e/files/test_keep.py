"""keep=1: a new run leaves the files of earlier ones alone."""

from pathlib import Path

import pytest
from kit.commands import in_namespaces
from kit.environments import needs, once
from kit.outputs import PLAIN, POOL, file_names, profiles
from kit.puppet import build_puppet

pytestmark = needs("locks")


@pytest.mark.parametrize("live", [0, pytest.param(1, marks=needs("mappings"))])
def test_keep_gives_each_run_a_file_for_all_its_modules(clang, live):
    program = build_puppet(library="static")
    for calls in (1, 2, 3):
        result = program(PLAIN, f"work={calls} lib={calls} write show-name",
                         options=f"keep=1:live={live}")
    assert result.stdout == "0\nout/p.2.profraw\n"
    for calls, name in enumerate(["p", "p.1", "p.2"], 1):
        profile = clang.read(f"out/{name}.profraw")
        assert (profile["work"], profile["lib_work"]) == (calls, calls)


def test_keep_saves_containers_with_equal_process_ids(app, clang):
    for _ in range(3):
        app("out/%p.profraw", "work=5", options="keep=1", before=in_namespaces("-pf"))
    assert (clang.read()["work"], file_names()) == (15, ["1.1.profraw", "1.2.profraw", "1.profraw"])


def test_keep_holds_for_the_children_of_a_run(app, clang):
    app(PLAIN, "work=1")
    app(PLAIN, ["work=2", f"sh={app.path} work=4", f"sh={app.path} work=8"], options="keep=1")
    assert (clang.read(PLAIN)["work"], clang.read()["work"]) == (1, 15)


@pytest.mark.parametrize("earlier", [100, 127, 128, 1500])
@once
def test_keep_numbers_a_long_series_in_order(app, clang, earlier):
    Path("out").mkdir()
    for name in "p", *(f"p.{number}" for number in range(1, earlier)):
        Path(f"out/{name}.profraw").write_text("earlier")
    for calls in 0, 1:
        app(PLAIN, f"work={calls + 1}", options="keep=1")
        assert clang.read(f"out/p.{earlier + calls}.profraw")["work"] == calls + 1


def test_keep_leaves_a_pool_to_merge(app, clang):
    for _ in range(2):
        app(POOL, "work=5", options="keep=1")
    assert (clang.read()["work"], len(profiles())) == (10, 1)
