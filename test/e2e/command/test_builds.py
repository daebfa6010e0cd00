"""`run` and `report` on unchanged projects, each with a shared library and a test that crashes."""

import re
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.compilers import Clang, uses_libprofile
from kit.tool import function_counts, libprofile, under_run, write_files

pytestmark = pytest.mark.slow

SOURCES = {
    "lib.c": "void used(void) {}\nvoid before_crash(void) {}\nvoid unused(void) {}\n",
    "passes.c": "void used(void);\nint main(void) { used(); used(); used(); return 0; }\n",
    "crashes.c": "#include <stdlib.h>\nvoid before_crash(void);\n"
                 "int main(void) { before_crash(); abort(); }\n",
}
COUNTS = {"used": 3, "before_crash": 1, "unused": 0}

MAKE = {"Makefile": """
CFLAGS = -Wall -Werror -fPIC
check: passes crashes
\t./passes && ! ./crashes
libsample.so: lib.o
\t$(CC) -shared $^ -o $@
passes crashes: %: %.o libsample.so
\t$(CC) $< -L. -lsample '-Wl,-rpath,$$ORIGIN' -o $@
"""}
AUTOTOOLS = {
    "configure.ac": "AC_INIT([sample], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
                    "LT_INIT([disable-static])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    "Makefile.am": "lib_LTLIBRARIES = libsample.la\nlibsample_la_SOURCES = lib.c\n"
                   "check_PROGRAMS = passes crashes\nLDADD = libsample.la\n"
                   "TESTS = passes crashes\nXFAIL_TESTS = crashes\n",
}
MESON = {"meson.build": """
project('sample', 'c', default_options: ['werror=true'])
library = shared_library('sample', 'lib.c')
test('passes', executable('passes', 'passes.c', link_with: library))
test('crashes', executable('crashes', 'crashes.c', link_with: library), should_fail: true)
"""}
CMAKE = {"CMakeLists.txt": """
cmake_minimum_required(VERSION 3.21)
project(sample C)
enable_testing()
add_library(sample SHARED lib.c)
foreach(name passes crashes)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} sample)
endforeach()
add_test(NAME passes COMMAND passes)
add_test(NAME crashes COMMAND sh -c "! ./crashes")
"""}

# The program that is needed, the files, the commands, and where the binaries land.
SYSTEMS = {
    "make": ("make", MAKE, "make check", "."),
    "autotools": ("libtoolize", AUTOTOOLS, "./configure && make check", ".libs"),
    "meson": ("meson", MESON, "meson setup build && meson test -C build", "build"),
    "cmake": ("cmake", CMAKE, "cmake -B build && cmake --build build && ctest --test-dir build",
              "build"),
}


@pytest.mark.parametrize("version", [14, 19, 22])
@pytest.mark.parametrize("system", SYSTEMS)
def test_from_an_unchanged_project_to_a_report(system, version):
    program, files, script, binaries = SYSTEMS[system]
    need(program)
    write_files(SOURCES | files)
    if system == "autotools":
        run("autoreconf", "-i")
    result = under_run(script, "--coverage", env={"CC": Clang(version).tool("clang")}, timeout=300)
    assert "libprofile:" not in result.stderr and "LLVM Profile" not in result.stderr
    assert uses_libprofile(f"{binaries}/libsample.so") and uses_libprofile(f"{binaries}/crashes")

    report = libprofile("report", "out")
    assert report.stderr == ""
    assert {name: function_counts()[name] for name in COUNTS} == COUNTS
    assert re.search(r"^lib\.c .* 66\.67%", report.stdout, re.M)
    sources = re.findall(r"^SF:.*/(.+)$", Path("report/coverage.lcov").read_text(), re.M)
    assert sorted(sources) == sorted(SOURCES)
    assert "lib.c" in Path("report/html/index.html").read_text()

    checked = libprofile("check", f"{binaries}/crashes").stdout
    assert len(re.findall(r"live mode: +yes", checked)) == 2


def test_libtool_with_cxx_and_a_list_of_exports():
    """It spells such a link out with -nostdlib, and makes the list with a trial of nm."""
    need("libtoolize")
    clang = Clang(14)
    write_files(SOURCES | {
        "more.cpp": "int more() { return *new int(0); }\n",
        "configure.ac": AUTOTOOLS["configure.ac"].replace("AC_PROG_CC", "AC_PROG_CC\nAC_PROG_CXX"),
        "Makefile.am": AUTOTOOLS["Makefile.am"] + "libsample_la_SOURCES += more.cpp\n"
                       "libsample_la_LDFLAGS = -Wl,-z,defs -export-symbols-regex 'used|crash'\n",
    })
    run("autoreconf", "-i")
    under_run("./configure && make check", "--pgo", timeout=300,
              env={"CC": clang.tool("clang"), "CXX": clang.tool("clang++")})
    assert {name: clang.read()[name] for name in COUNTS} == COUNTS


def test_a_project_with_its_own_flags_keeps_them_and_gets_the_runtime(clang):
    write_files(SOURCES | MAKE)
    under_run("make check", env={"CC": f"{clang.tool('clang')} -fprofile-generate"})
    assert {name: clang.read()[name] for name in COUNTS} == COUNTS


@pytest.mark.parametrize("version", [14, 19, 22])
def test_a_pgo_round(version):
    write_files(SOURCES | MAKE)
    compiler = Clang(version).tool("clang")
    under_run("make check", "--pgo", env={"CC": compiler})
    (flag,) = re.findall(r"-fprofile-use=.*", libprofile("report", "out").stdout)
    code = run(compiler, flag, "-Werror", "-S", "-emit-llvm", "lib.c", "-o", "-").stdout
    assert sorted(re.findall(r'"function_entry_count", i64 (\d+)', code)) == ["0", "1", "3"]


def test_a_build_that_was_configured_under_run_still_works_outside_it(clang):
    write_files(SOURCES)
    linker = under_run(f"{clang.tool('clang')} -print-prog-name=ld").stdout.strip()
    clang.compile("lib.o", "lib.c")
    run(linker, "-shared", "lib.o", "-o", "lib.so")
    assert " T used" in run("nm", "lib.so").stdout and not uses_libprofile("lib.so")


def test_ccache_does_not_mix_instrumented_objects_with_plain_ones(clang):
    write_files(SOURCES | MAKE)
    env = {"CC": f"{need('ccache')} {clang.tool('clang')}", "CCACHE_DIR": Path("cache").absolute()}
    run("make", "check", env=env)
    under_run("make -B check", "--coverage", env=env)
    assert {name: clang.read()[name] for name in COUNTS} == COUNTS
    run("make", "-B", "check", env=env)
    assert "not instrumented" in libprofile("check", "libsample.so").stdout
