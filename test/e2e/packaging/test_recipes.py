"""Runs the recipes exactly as the docs give them."""

import os
import re
import shutil

import pytest
from kit.config import LIBRARIES, ROOT
from kit.outputs import profiles
from kit.recipes import follow_recipe
from kit.tool import LIBPROFILE, function_counts


@pytest.fixture
def follow():
    os.mkdir("prefix")
    os.symlink(LIBPROFILE.parent, "prefix/bin")
    os.symlink(LIBRARIES, "prefix/lib")
    os.symlink(ROOT / "include", "prefix/include")

    def recipe(title, page="recipes.md"):
        output = follow_recipe(page, title, "prefix")
        assert page != "recipes.md" or re.search(r"^TOTAL .* 100\.00%", output, re.M)
        return output

    return recipe


def test_suite_of_many_processes(follow, clang):
    assert follow("A test suite of many processes").count(" failed\n") == 2
    profile = clang.read("suite.profdata")
    assert [profile[f] for f in ("passes", "crashes", "times_out")] == [98, 1, 1]
    assert len(profiles("profiles")) == 1


def test_running_server(follow, clang):
    follow("A server that is killed")
    assert [clang.read(f"{when}.profdata")["handle"] for when in ("running", "killed")] == [2, 3]


def test_python_extension(follow):
    follow("A Python extension")
    assert function_counts() == {"twice": 100, "PyInit_twice": 1}


def test_libfuzzer(follow):
    assert follow("libFuzzer").startswith("found a crash\n")
    assert function_counts()["bug"] == 1


def test_fuzzer_loop(follow, clang):
    assert follow("A fuzzer loop on buffers").startswith("kept aa\nkept oa\nkept ok\n")
    profile = clang.read("corpus.profdata")
    assert (profile["parse"], profile["deep"]) == (3, 1)


def test_which_tests_ran_a_line(follow):
    assert follow("googletest", "checkpoints.md") == "Sign.Negative\n"
    shutil.rmtree("tests")
    assert follow("cmocka", "checkpoints.md") == "positive\nzero\n"
