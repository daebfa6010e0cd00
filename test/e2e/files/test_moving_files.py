"""Files that are removed, moved or reached by another path while a process remembers them."""

import os
import shutil

import pytest
from kit.commands import in_namespaces, run_profiled
from kit.environments import needs
from kit.outputs import PLAIN, POOL, profiles
from kit.programs import build_main
from kit.puppet import build_plugin, build_puppet

pytestmark = needs("locks")


def test_a_new_file_with_a_removed_ones_id_is_another_destination(app, clang):
    steps = ["name=old/p.profraw", "write", "name=out/%p.profraw", "work=10", "write",
             "sh=rm old/*", "fork{", "other=1", "}", "wait"]
    app("out/%p.profraw", steps)
    profile = clang.read()
    assert (profile["work"], profile["other"]) == (10, 1)


def test_a_plugin_spares_a_file_that_its_program_made_again(app, clang):
    steps = ["sh=rm out/*", "name=new/p.profraw", "work=5", f"name={PLAIN}", "write",
             "name=new/p.profraw", f"load={build_plugin()}", "plug=1"]
    app(PLAIN, steps)
    profile = clang.read()
    assert (profile["work"], profile["plugin_work"]) == (5, 1)


def test_a_library_spares_a_file_that_a_plugin_made_again_in_a_child(clang):
    steps = ["fork{", "work=5", "lib=2", "write", f"load={build_plugin()}", "sh=rm out/*", "unload",
             "}", "wait"]
    build_puppet(library="static")("out/%p.profraw", steps)
    profile = clang.read()
    assert (profile["work"], profile["lib_work"]) == (5, 2)


@pytest.mark.parametrize("name", [PLAIN, POOL])
def test_a_child_knows_a_second_path_to_its_parents_file(app, clang, name):
    os.symlink("out", "link")
    second = name.replace("out", "link")
    app(name, f"work=5 write fork{{ name={name} name={second} work=1 }} wait")
    assert clang.read()["work"] == 6


@pytest.mark.parametrize("name", [PLAIN, POOL])
@needs("mappings")
def test_a_live_file_that_is_moved_away_keeps_only_what_was_saved(app, clang, name):
    with app.paused(name, "work=1 write reset pause work=2", options="live=1"):
        shutil.move("out", "moved")
    assert (clang.read(*profiles("moved"))["work"], clang.read()["work"]) == (1, 2)


def test_children_in_new_namespaces_keep_each_others_counts(clang):
    body = """if (unshare(CLONE_NEWPID)) return 1;
        if (fork()) { wait(NULL); _exit(0); }
        if (getpid() == 1) work();"""
    program = build_main(clang, body, before="#include <sched.h>\n")
    for _ in range(2):
        assert run_profiled("out/%p.profraw", *in_namespaces("-m"), program).stderr == ""
    assert clang.read()["work"] == 2
