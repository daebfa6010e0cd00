"""Runs the recipes exactly as the docs give them."""

import os
import re
import shutil
from pathlib import Path

import pytest
from kit.commands import run
from kit.config import LIBRARIES, ROOT
from kit.outputs import profiles
from kit.recipes import follow_recipe, recipe_files
from kit.tool import LIBPROFILE, function_counts

CMOCKA_TESTS = """#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <cmocka.h>
#include "checkpoints.h"
int sign(int n) {
    if (n < 0)
        return -1;
    return n > 0; /* line 9 */
}
static void negative(void **state) { assert_int_equal(sign(-5), -1); }
static void positive(void **state) { assert_int_equal(sign(5), 1); }
static void zero(void **state) { assert_int_equal(sign(0), 0); }
int main(void) {
    const struct CMUnitTest tests[] = {TEST(negative), TEST(positive), TEST(zero)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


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
    Path("checkpoints.h").write_text(recipe_files("checkpoints.md", "cmocka")["checkpoints.h"])
    Path("sign.c").write_text(CMOCKA_TESTS)
    run("bin/clang", "-fprofile-instr-generate", "-fcoverage-mapping", "-Iprefix/include", "sign.c",
        "-lcmocka", "-noprofilelib", "-u", "__llvm_profile_runtime", "prefix/lib/libprofile.a",
        "-o", "sign")
    run("./sign")
    found = run("prefix/bin/libprofile", "tests", "tests", "sign.c:9", "sign")
    assert found.stdout == "positive\nzero\n"


def test_which_tests_reach_a_change(follow):
    assert follow("An example", "tests.md") == "./sign -5\n./sign 0\n./sign 5\n"
