"""Installs into the folders that distributions choose, each used in every documented way."""

import shutil
from pathlib import Path

import pytest
from kit.cache import cached
from kit.cmake import COVERAGE_JOB, build_project, configure, line_counts, pkg_config, project
from kit.commands import need, run, run_profiled
from kit.compilers import COVERAGE, uses_libprofile
from kit.config import ROOT
from kit.tool import function_counts

pytestmark = pytest.mark.slow

DEFAULTS = {"BIN": "bin", "LIB": "lib", "INCLUDE": "include", "DATA": "share", "MAN": "share/man",
            "DOC": "share/doc/libprofile"}

# The prefix is {place}/first.
LAYOUTS = {
    "lib64": {"LIB": "lib64"},
    "multiarch": {"LIB": "lib/x86_64-linux-gnu", "INCLUDE": "include/x86_64-linux-gnu"},
    "absolute": {"BIN": "{place}/first/libexec/tools/", "LIB": "{place}/first/lib64",
                 "INCLUDE": "{place}/first/headers", "DATA": "{place}/first/a/b",
                 "MAN": "{place}/first/man", "DOC": "{place}/first/doc"},
    "outside": {"LIB": "{place}/libraries", "INCLUDE": "{place}/headers"},
}
DEFAULT_PREFIXES = ["/usr", "/"]  # where GNUInstallDirs has defaults of its own


def make_installs(top):
    """One build serves all, as only one of its files depends on the layout."""
    build = top / "build"

    def rebuild(prefix, folders):
        configure(ROOT, build, "-UCMAKE_INSTALL_*DIR", f"-DCMAKE_INSTALL_PREFIX={prefix}",
                  *(f"-DCMAKE_INSTALL_{kind}DIR={path}" for kind, path in folders.items()),
                  CMAKE_C_COMPILER=need("gcc"))
        build_project(build)

    for prefix in DEFAULT_PREFIXES:
        rebuild(prefix, {})
        run("cmake", "--install", build, env={"DESTDIR": top / f"root{prefix.replace('/', '-')}"})
    for name, folders in LAYOUTS.items():
        place = top / name
        rebuild(place / "first", {kind: path.format(place=place) for kind, path in folders.items()})
        if name == "outside":
            run(need("cpack"), "-G", "TGZ", "-B", top / "packages", cwd=build)
            assert not place.exists()
        run("cmake", "--install", build)
        if name != "outside":
            (place / "first").rename(place / "moved")


@pytest.fixture
def top():
    return cached("layouts", make_installs)


@pytest.fixture(params=LAYOUTS)
def folders(request, top):
    place = top / request.param
    prefix = place / ("first" if request.param == "outside" else "moved")
    return {kind: prefix / path.removeprefix("{place}/first/").format(place=place)
            for kind, path in (DEFAULTS | LAYOUTS[request.param]).items()}


@pytest.fixture(autouse=True)
def user(own_directory):
    project(COVERAGE_JOB)
    with open("main.c", "a") as file:
        file.write("#ifndef NO_HEADER\n#include <libprofile/libprofile.h>\n#endif\n")


def test_the_command_finds_its_files(clang, folders):
    command = folders["BIN"] / "libprofile"
    run(command, "run", "--coverage", "--", "sh", "-ec",
        f"{clang.tool('clang')} -DNO_HEADER main.c -o main; ./main")
    run(command, "report", "profiles", "main")
    assert function_counts()["work"] == 7
    assert uses_libprofile("main")
    links = {path.resolve() for path in folders["LIB"].glob("libprofile/*/*")}
    assert links == {command, folders["LIB"] / "libprofile.a"}


def test_flags(clang, folders):
    for flags in ([f"--config={folders['DATA']}/libprofile/libprofile.cfg"],
                  *(pkg_config(folders["LIB"], package, libdir=".")
                    for package in ("libprofile", "libprofile-shared"))):
        run(clang.tool("clang"), *COVERAGE, "main.c", *flags)
        run_profiled("out/a.profraw", "./a.out", env={"LD_LIBRARY_PATH": folders["LIB"]})
        assert clang.read()["work"] == 7
        assert uses_libprofile("a.out")


def test_cmake_package(clang, folders):
    configure(".", "build", CMAKE_C_COMPILER=clang.tool("clang"),
              libprofile_DIR=folders["LIB"] / "cmake/libprofile")
    build_project("build", "coverage")
    assert line_counts(Path("build/coverage-report/coverage.lcov").read_text())[2] == 7


def test_documents(folders):
    assert (folders["MAN"] / "man1/libprofile.1").is_file()
    assert (folders["DOC"] / "copyright").is_file()


@pytest.mark.parametrize("prefix", DEFAULT_PREFIXES)
def test_the_defaults_are_the_same_under_every_prefix(top, prefix):
    root = Path(f"{top}/root{prefix.replace('/', '-')}{prefix}")
    for file in "bin/libprofile", "lib/libprofile.a", "share/libprofile/libprofile.cfg":
        assert (root / file).is_file()


def test_a_package_holds_the_folders_outside_the_prefix(top):
    (tarball,) = top.glob("packages/*.tar.gz")
    names = run("tar", "-tf", tarball).stdout
    assert f"{top}/outside/libraries/libprofile.a\n" in names
    assert f"{top}/outside/first/bin/libprofile\n" in names


def test_a_prefix_that_folders_outside_would_not_find_is_refused(top):
    said = run("cmake", "--install", top / "build", "--prefix", Path("other").absolute(),
               status=1).stderr
    assert "set CMAKE_INSTALL_PREFIX" in " ".join(said.split())
    assert not Path("other").exists()


def test_the_command_of_a_build_takes_that_builds_files(top):
    """And not those of an earlier install in the folder that it was configured for."""
    for folder in "bin", "lib":
        shutil.copytree(top / "build" / folder, folder, symlinks=True)
    said = run("bin/libprofile", "run", "--pgo", "--", "printenv", "COMPILER_PATH").stdout
    assert Path(said.strip()).samefile("lib/libprofile/linkers")
