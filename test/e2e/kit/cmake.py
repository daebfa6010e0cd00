"""Building libprofile, and projects that use it, with CMake."""

from pathlib import Path

from kit.cache import cached
from kit.commands import need, run
from kit.config import BUILD, ROOT

# A program whose profile has work() called seven times.
SEVEN_CALLS = """
__attribute__((noinline)) int work(int n) { return n + 1; }
int main(void) { int n = 0; for (int i = 0; i < 7; i++) n = work(n); return n != 7; }
"""


def configure(sources, build, *options, status=0, **variables):
    settings = [f"-D{name}={value}" for name, value in variables.items()]
    command = [need("cmake"), "-S", sources, "-B", build, "-G", "Ninja", *options, *settings]
    return run(*command, status=status)


def build_project(directory, *targets, status=0):
    chosen = ["--target", *targets] if targets else []
    result = run("cmake", "--build", directory, *chosen, status=None, timeout=600)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def _install_and_move(build, place):
    run("cmake", "--install", build, "--prefix", place / "first")
    (place / "first").rename(place / "moved")


def installed(**variables):
    """Builds and installs libprofile once a run, and returns the prefix, which was moved.
    The build is beside it, in build/."""
    def make(place):
        configure(ROOT, place / "build", BUILD_TESTING="OFF", LIBPROFILE_WERROR="ON", **variables)
        build_project(place / "build")
        _install_and_move(place / "build", place)

    return cached(("install", variables), make) / "moved"


def native():
    """The same for the build under test, which needs no compiling."""
    return cached("native", lambda place: _install_and_move(BUILD, place)) / "moved"


def pkg_config(prefix, package="libprofile", libdir="lib"):
    env = {"PKG_CONFIG_LIBDIR": prefix / libdir / "pkgconfig"}
    return run(need("pkg-config"), "--cflags", "--libs", package, env=env).stdout.split()


# A project body with a test, and the target "coverage" that runs it and reports.
COVERAGE_JOB = """
    find_package(libprofile REQUIRED)
    enable_testing()
    add_executable(main main.c)
    libprofile_instrument(main COVERAGE SHARED)
    add_test(NAME main COMMAND main)
    libprofile_add_coverage_report(coverage TARGETS main)
"""


def project(body, languages="C", minimum="3.21", directory="."):
    """Writes a CMakeLists.txt, and main.c with SEVEN_CALLS."""
    Path(directory).mkdir(exist_ok=True)
    Path(directory, "main.c").write_text(SEVEN_CALLS)
    Path(directory, "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION {minimum})\nproject(user {languages})\n{body}\n"
    )


def line_counts(lcov):
    """{line: count} from an lcov report on one file."""
    fields = [line[3:].split(",") for line in lcov.splitlines() if line.startswith("DA:")]
    return {int(line): int(count) for line, count in fields}
