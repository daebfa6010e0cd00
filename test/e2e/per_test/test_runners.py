"""`run --per-test` under the programs that run tests."""

import os
import shutil

import pytest
from kit.commands import need
from kit.config import TOOLS
from per_test.asking import each_test, who

CLANG = {"CC": "clang-22", "CXX": "clang++-22"}
PROJECTS = {
    "ctest": ("cmake -B b -G Ninja; cmake --build b; ctest -j2 --test-dir b", {"CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(p C)
        enable_testing()
        add_library(sign SHARED sign.c)
        add_executable(t main.c)
        target_link_libraries(t sign)
        add_test(NAME down COMMAND t -1)
        add_test(NAME up COMMAND t 1)"""}, "/t -1", "/t 1"),
    "meson": ("meson setup b; meson test -C b", {"meson.build": """project('p', 'c')
t = executable('t', 'main.c', link_with: shared_library('sign', 'sign.c'))
test('down', t, args: '-1')
test('up', t, args: '1')"""}, "/t -1", "/t 1"),
    "automake": ("autoreconf -i; ./configure; make -j2 check", {
        "configure.ac": "AC_INIT(p, 1)\nAM_INIT_AUTOMAKE(foreign)\nAC_PROG_CC\n"
                        "AC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n",
        "Makefile.am": "check_PROGRAMS = down up\nTESTS = down up\n"
                       "down_SOURCES = down.c sign.c\nup_SOURCES = up.c sign.c\n",
        "down.c": "int sign(int); int main(void) { sign(-1); }",
        "up.c": "int sign(int); int main(void) { sign(1); }"}, "./down", "./up"),
}


@pytest.mark.slow
@pytest.mark.parametrize("runner", PROJECTS)
def test_build_systems(runner):
    need(runner)
    script, files, down, up = PROJECTS[runner]
    each_test(script, files, env=CLANG)
    (negative,), (positive,) = who("negative"), who("positive")
    assert negative.endswith(down) and positive.endswith(up)


@pytest.mark.slow
def test_googletest_with_a_filter():
    each_test("""clang-22 -c sign.c; clang++-22 t.cc sign.o -lgtest -lgtest_main -o t
                 for name in Up Dies DiesAnew; do ./t --gtest_filter=Sign.$name; done""", {"t.cc": """
        #include <gtest/gtest.h>
        extern "C" int sign(int);
        TEST(Sign, Up) { sign(1); }
        TEST(Sign, Dies) { EXPECT_DEATH((sign(-1), abort()), ""); }
        TEST(Sign, DiesAnew) {
            GTEST_FLAG_SET(death_test_style, "threadsafe");
            EXPECT_DEATH((sign(-1), abort()), "");
        }"""})
    assert who("positive") == ["./t --gtest_filter=Sign.Up"]
    assert [name for name in who("negative") if "internal" not in name] == [
        "./t --gtest_filter=Sign.Dies", "./t --gtest_filter=Sign.DiesAnew"]


def test_cargo_nextest():
    need("cargo")
    need(shutil.which("cargo-nextest") or TOOLS / "cargo-nextest/bin/cargo-nextest")
    each_test("cargo nextest run", {
        "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": """pub fn sign(n: i32) -> i32 {
                if n < 0 {
                    return -1; // negative
                }
                1 // positive
            }
            #[test] fn down() { sign(-1); }""",
        "tests/outer.rs": "#[test] fn up() { p::sign(1); }"},
        env={"PATH": f"{os.environ['PATH']}:{TOOLS}/cargo-nextest/bin", "CARGO_NET_OFFLINE": "true",
             "CARGO_TARGET_DIR": "target"})
    (negative,), (positive,) = who("negative", "src/lib.rs"), who("positive", "src/lib.rs")
    assert "down" in negative.split() and "up" in positive.split()
