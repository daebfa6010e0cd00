"""The installed tree, of the build under test and of one by clang, and moved after the install."""

from pathlib import Path

import pytest
from kit.cmake import SEVEN_CALLS, build_project, configure, installed, native, pkg_config, project
from kit.commands import need, run, run_profiled
from kit.compilers import COVERAGE, LINKERS, PGO, Clang, symbols, uses_libprofile
from kit.config import ROOT
from kit.programs import source


@pytest.fixture(params=["native", "clang"])
def prefix(request):
    if request.param == "native":
        return native()
    return installed(CMAKE_C_COMPILER=Clang(22).tool("clang"),
                     CMAKE_C_FLAGS="-fprofile-instr-generate -fcoverage-mapping -flto")


def test_layout(prefix):
    lib = prefix / "lib"
    assert {path.name for path in lib.iterdir() if path.is_file()} == {
        "libprofile.a", "libprofile.so", "libprofile.so.2", "libprofile_start.o",
        "libprofile_nonshared.a",
    }
    assert (lib / "libprofile.a").read_bytes().startswith(b"!<arch>\n")
    assert "soname: [libprofile.so.2]" in run("readelf", "-d", lib / "libprofile.so.2").stdout
    assert {path.name for path in (prefix / "include" / "libprofile").iterdir()} == {
        path.name for path in (ROOT / "include" / "libprofile").iterdir()
    }


def test_no_file_names_the_checkout_or_the_first_prefix(prefix):
    for path in prefix.rglob("*"):
        if path.suffix in (".cmake", ".pc", ".cfg") or path.name == "libprofile.so":
            assert str(ROOT) not in path.read_text()
            assert str(prefix.parent) not in path.read_text()


@pytest.mark.parametrize("library", ["libprofile.a", "libprofile.so.2"])
def test_the_runtime_is_not_instrumented(prefix, library):
    names = symbols(prefix / "lib" / library)
    assert "prf_recognise" in names
    assert not [name for name in names if name.startswith(("__profc_", "__covrec_"))]


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("package", ["libprofile", "libprofile-shared"])
def test_pkg_config_supplies_every_flag(clang, prefix, package, linker):
    source("main.c", "#include <libprofile/libprofile.h>\n" + SEVEN_CALLS, prelude=False)
    run(clang.tool("clang"), "-Werror", *COVERAGE, f"-fuse-ld={linker}", "main.c",
        *pkg_config(prefix, package), "-o", "main")
    run_profiled("out/a.profraw", "./main", env={"LD_LIBRARY_PATH": prefix / "lib"})
    assert clang.read()["work"] == 7
    assert uses_libprofile("main")
    needs_library = "libprofile.so.2" in run("readelf", "-d", "main").stdout
    assert needs_library == (package == "libprofile-shared")


@pytest.mark.parametrize("flags", [COVERAGE, PGO], ids=["coverage", "pgo"])
def test_the_plain_shared_link_line(clang, prefix, flags):
    source("main.c", SEVEN_CALLS)
    run(*clang.command(), *flags, "main.c", "-noprofilelib", f"-L{prefix}/lib", "-lprofile")
    run_profiled("out/a.profraw", "./a.out", env={"LD_LIBRARY_PATH": prefix / "lib"})
    assert clang.read()["work"] == 7


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_cmake_targets_supply_every_flag(clang, prefix, kind):
    """Also through a static library's private dependency, under the policies of an old CMake."""
    project(f"""
        find_package(libprofile 1.0 REQUIRED)
        add_compile_options({" ".join(COVERAGE)})
        add_executable(direct main.c)
        target_link_libraries(direct PRIVATE libprofile::{kind})
        add_library(middle STATIC middle.c)
        target_link_libraries(middle PRIVATE libprofile::{kind})
        add_executable(indirect main.c)
        target_link_libraries(indirect PRIVATE middle)
    """, minimum="3.10")
    source("middle.c", "int middle;")
    configure(".", "build", CMAKE_C_COMPILER=clang.tool("clang"), CMAKE_PREFIX_PATH=prefix)
    build_project("build")
    for program in ("direct", "indirect"):
        run_profiled(f"{program}.profraw", f"build/{program}")
        assert clang.read(f"{program}.profraw")["work"] == 7
        assert uses_libprofile(f"build/{program}")


def test_a_later_major_version_is_not_offered():
    project("find_package(libprofile 2 REQUIRED)")
    result = configure(".", "build", CMAKE_C_COMPILER=need("gcc"), status=1,
                       CMAKE_PREFIX_PATH=native())
    assert "compatible with requested version" in " ".join(result.stderr.split())
    assert not Path("build/build.ninja").exists()
