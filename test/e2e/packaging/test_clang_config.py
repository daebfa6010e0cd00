"""The installed clang configuration file, as the one change to a plain Makefile's build."""

from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS, native
from kit.commands import need, run, run_profiled
from kit.compilers import CLANGS, COVERAGE, LINKERS, PGO, Clang, symbols, uses_libprofile
from kit.programs import source

MAKEFILE = "main: main.o\n\t$(CC) $(CFLAGS) $(LDFLAGS) main.o -o $@\n"


@pytest.fixture
def config():
    return native() / "share" / "libprofile" / "libprofile.cfg"


def make(clang, *flags, ldflags="", text=SEVEN_CALLS):
    source("main.c", text, prelude=False)
    Path("Makefile").write_text(MAKEFILE)
    # Without the kit's -w and -I, which would hide what is being tested.
    compiler = [str(word) for word in clang.command() if not str(word).startswith(("-w", "-I"))]
    result = run(need("make"), f"CC={' '.join(compiler)}", f"CFLAGS=-Werror {' '.join(flags)}",
                 f"LDFLAGS={ldflags}")
    assert result.stderr == ""


@pytest.mark.parametrize("version", [version for version in CLANGS if version >= 14])
def test_coverage(config, version):
    clang = Clang(version)
    make(clang, f"--config={config}" if version >= 16 else f"--config {config}", *COVERAGE)
    run_profiled("out/a.profraw", "./main", options="raw_version=10" if version == 23 else None)
    assert clang.read()["work"] == 7
    assert uses_libprofile("main")


@pytest.mark.parametrize("linker", LINKERS)
def test_value_profiles_and_live_mode_with_the_flag_given_twice(clang, config, linker):
    make(clang, f"--config={config}", *PGO, ldflags=f"--config={config} -fuse-ld={linker}", text="""
        void target(void) {}
        void (*volatile call)(void) = target;
        int main(void) { for (int i = 0; i < 7; i++) call(); }
    """)
    run_profiled("out/a.profraw", "./main")
    assert clang.read().values() == {"target": 7}
    assert run_profiled("live%c.profraw", "./main").stderr == ""
    assert clang.read("live.profraw")["target"] == 7


@pytest.mark.parametrize("linker", LINKERS)
def test_a_name_that_is_compiled_in_under_lto(clang, config, linker):
    make(clang, f"--config={config}", "-flto", "-fprofile-instr-generate=named.profraw",
         ldflags=f"-fuse-ld={linker} -Wl,--fatal-warnings")
    run("./main")
    assert clang.read("named.profraw")["work"] == 7


@pytest.mark.parametrize("version", [version for version in CLANGS if version >= 20])
@pytest.mark.parametrize("linker", LINKERS)
def test_a_constructor_chooses_the_name(config, linker, version):
    clang = Clang(version)
    make(clang, f"--config={config}", *COVERAGE, ldflags=f"-fuse-ld={linker}", text="""
        #include <stdlib.h>
        __attribute__((constructor)) static void choose(void) {
            setenv("LLVM_PROFILE_FILE", "out/chosen.profraw", 1);
        }""" + SEVEN_CALLS)
    run("./main", env={"LIBPROFILE_OPTIONS": "raw_version=10"})
    assert clang.read("out/chosen.profraw")["work"] == 7
    assert not Path("default.profraw").exists()


def test_every_call_is_linked_although_the_archive_comes_first(config):
    make(Clang(19), f"--config={config}", *COVERAGE, ldflags="-fuse-ld=bfd",
         text="#include <libprofile/instr_prof.h>\n" + SEVEN_CALLS)
    defined = symbols(config.parents[2] / "lib" / "libprofile.a", "--defined-only", "-g")
    # The names of the registration calls are used on bare metal only.
    assert {name for name in defined - symbols("main") if not name.startswith("prf_")} == {
        "__llvm_profile_register_function", "__llvm_profile_register_names_function"
    }


@pytest.mark.parametrize("version", [19, 22])
@pytest.mark.parametrize("linker", LINKERS)
def test_gcov(config, linker, version):
    clang = Clang(version)
    make(clang, f"--config={config}", "--coverage", ldflags=f"-fuse-ld={linker}")
    run("./main")
    report = run(clang.tool("llvm-cov"), "gcov", "--stdout", "main.c").stdout
    (line,) = [line for line in report.splitlines() if "int work" in line]
    assert line.split(":")[0].strip() == "7"
    assert uses_libprofile("main")
    assert not list(Path().glob("*.profraw"))


def test_a_program_that_is_not_instrumented_writes_nothing(clang, config):
    make(clang, f"--config={config}")
    before = set(Path().iterdir())
    assert run("./main").stderr == ""
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize("stage", ["-c", "-S", "-E", "-M", "-fsyntax-only"])
def test_lines_that_do_not_link_are_silent(clang, config, stage):
    source("main.c", SEVEN_CALLS, prelude=False)
    assert run(clang.tool("clang"), f"--config={config}", "-Wall", stage, "main.c").stderr == ""


@pytest.mark.parametrize("linker", LINKERS)
def test_the_compilers_file_name_wins_over_our_default(clang, config, linker):
    make(clang, f"--config={config}", "-fprofile-instr-generate=out/named.profraw",
         ldflags=f"-fuse-ld={linker}")
    run("./main")
    assert clang.read("out/named.profraw")["work"] == 7
