"""Building libprofile, and projects that use it, with CMake."""

import zlib
from pathlib import Path

from harness import ROOT, Clang, need, run

# A program whose profile has work() called seven times.
PROGRAM = """
__attribute__((noinline)) int work(int n) { return n + 1; }
int main(void) { int n = 0; for (int i = 0; i < 7; i++) n = work(n); return n != 7; }
"""


def configure(sources, build, *options, status=0, **variables):
    settings = [f"-D{name}={value}" for name, value in variables.items()]
    command = [need("cmake"), "-S", sources, "-B", build, "-G", "Ninja", *options, *settings]
    return run(*command, status=status)


def build(directory, *targets, status=0):
    chosen = ["--target", *targets] if targets else []
    result = run("cmake", "--build", directory, *chosen, status=None, timeout=600)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def installed(factory, **variables):
    """Builds and installs libprofile once a session, and returns the prefix, which was moved.
    The build is beside it, in build/. `factory` is pytest's tmp_path_factory."""
    place = factory.getbasetemp() / f"libprofile-{zlib.crc32(repr(variables).encode())}"
    if (place / "moved").exists():
        return place / "moved"
    configure(ROOT, place / "build", BUILD_TESTING="OFF", LIBPROFILE_WERROR="ON", **variables)
    build(place / "build")
    run("cmake", "--install", place / "build", "--prefix", place / "first")
    return (place / "first").rename(place / "moved")


def native(factory):
    return installed(factory, CMAKE_C_COMPILER=need("gcc"))


def pkg_config(prefix, package="libprofile"):
    env = {"PKG_CONFIG_LIBDIR": prefix / "lib" / "pkgconfig"}
    return run(need("pkg-config"), "--cflags", "--libs", package, env=env).stdout.split()


def project(body, languages="C", minimum="3.21", directory="."):
    """Writes a CMakeLists.txt, and main.c with PROGRAM."""
    Path(directory).mkdir(exist_ok=True)
    Path(directory, "main.c").write_text(PROGRAM)
    Path(directory, "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION {minimum})\nproject(user {languages})\n{body}\n"
    )


def symbols(file, *options):
    """Names only, without an archive's member headings."""
    listing = run(Clang(22).tool("llvm-nm"), "--format=just-symbols", *options, file).stdout
    return {word for word in listing.split() if not word.endswith(":")}


def uses_libprofile(program):
    """True if the program has libprofile in it, and no part of stock."""
    names = symbols(program)
    stock = {"lprofWriteData", "writeout_fn_list"}
    return "prf_this_binary" in names and not names & stock


def line_counts(lcov):
    """{line: count} from an lcov report on one file."""
    fields = [line[3:].split(",") for line in lcov.splitlines() if line.startswith("DA:")]
    return {int(line): int(count) for line, count in fields}
