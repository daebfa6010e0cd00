"""Objects whose code is missing from a report."""

import os

import pytest
from kit.commands import run
from kit.compilers import COVERAGE, Clang
from kit.tool import under_run, write_files
from report.reports import backdate, program, reported

FILES = {"main.c": "void used(void); int main(void) { used(); }\n",
         "used.c": "void used(void) {}\nstatic inline void idle(void) {}\n",
         "other.c": "void other(void) {}\n"}


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
def test_bitcode_that_nothing_links_is_named(lto):
    write_files(FILES)
    clang = Clang(22)
    for name in ("used", "other"):
        clang.compile(f"{name}.o", f"{name}.c", lto, *COVERAGE)
    run(clang.tool("llvm-ar"), "rcs", "lib.a", "used.o", "other.o")
    os.remove("other.o")
    program("app", "main.c", "lib.a", lto, "-fuse-ld=lld")
    assert set(reported(warns=r"lib\.a has code that nothing links")) == {"main.c", "used.c"}
    reported("--exclude", r"lib\.a", "out")
    os.remove("lib.a")
    assert set(reported()) == {"main.c", "used.c"}


def test_a_plain_object_is_named_though_an_archive_has_its_neighbours():
    write_files(FILES)
    clang = Clang(22)
    backdate(clang.compile("used.o", "used.c", *COVERAGE))
    clang.compile("other.o", "other.c")
    run(clang.tool("llvm-ar"), "rcs", "a.a", "used.o", "other.o")
    program("app", "main.c", "a.a")
    reported(warns=r"other\.c is missing from the report")


@pytest.mark.parametrize("flag", ["", "-ffreestanding", "-frecord-command-line"],
                         ids=["driver", "front_end", "own_record"])
def test_an_object_that_opted_out_is_not(flag):
    write_files(FILES)
    under_run(f"""clang-22 -c main.c used.c
                  clang-22 -c other.c -Werror -fno-profile-instr-generate {flag}
                  clang-22 *.o -o app && ./app""", "--coverage")
    backdate("main.o", "used.o")
    assert set(reported()) == {"main.c", "used.c"}
