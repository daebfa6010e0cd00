"""CPack's .deb and tarball, each unpacked outside the checkout and used for a coverage job."""

from pathlib import Path

import pytest
from kit.cmake import COVERAGE_JOB, build_project, configure, line_counts, pkg_config, project
from kit.commands import need, run, run_profiled
from kit.compilers import COVERAGE
from kit.config import BUILD


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packages")
    need("dpkg-shlibdeps")
    run(need("cpack"), "-B", directory, cwd=BUILD)
    return directory


def run_coverage_job(clang, prefix):
    project(COVERAGE_JOB)
    configure(".", "build", CMAKE_C_COMPILER=clang.tool("clang"), CMAKE_PREFIX_PATH=prefix)
    build_project("build", "coverage")
    assert line_counts(Path("build/coverage-report/coverage.lcov").read_text())[2] == 7

    for flags in pkg_config(prefix), [f"--config={prefix}/share/libprofile/libprofile.cfg"]:
        run(clang.tool("clang"), *COVERAGE, "main.c", *flags)
        run_profiled("out/a.profraw", "./a.out")
        assert clang.read()["work"] == 7


def test_tarball_works_after_a_move(clang, packages):
    (tarball,) = packages.glob("*.tar.gz")
    Path("unpacked").mkdir()
    run("tar", "-xf", tarball, "-C", "unpacked")
    (top,) = Path("unpacked").iterdir()
    run_coverage_job(clang, top.rename("elsewhere").resolve())


def test_deb(clang, packages):
    (deb,) = packages.glob("*.deb")
    assert run("dpkg-deb", "--field", deb, "Package").stdout == "libprofile\n"
    assert run("dpkg-deb", "--field", deb, "Depends").stdout.startswith("libc6")
    run("dpkg-deb", "--extract", deb, "root")
    run_coverage_job(clang, Path("root/usr").resolve())
