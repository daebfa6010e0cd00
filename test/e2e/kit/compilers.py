"""Each clang, its flags, and the runtimes to link with."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from kit.commands import need, run
from kit.config import FULL, LIBRARIES, ROOT, TOOLS
from kit.outputs import Profile, profiles


def static_runtime(directory):
    return ["-noprofilelib", "-u", "__llvm_profile_runtime", directory / "libprofile.a"]


def shared_runtime(directory, at_run_time):
    return ["-noprofilelib", f"-L{directory}", "-lprofile", f"-Wl,-rpath,{at_run_time}"]


RUNTIMES = {
    "stock": [],
    "static": static_runtime(LIBRARIES),
    "shared": shared_runtime(LIBRARIES, LIBRARIES),
}
OURS = ["static", "shared"]
COVERAGE = ["-fprofile-instr-generate", "-fcoverage-mapping"]
PGO = ["-fprofile-generate"]
MODES = {"coverage": COVERAGE, "pgo": PGO}
MCDC = [*COVERAGE, "-fcoverage-mcdc"]
RELOCATION = ["-mllvm", "-runtime-counter-relocation"]
LINKERS = ["bfd", "gold", "lld", "mold"]

DEBIAN_CLANGS = [13, 14, 16, 19, 22]
CONDA_CLANGS = [11, 12, 18, 23]
CLANGS = sorted(DEBIAN_CLANGS + (CONDA_CLANGS if FULL else []))
STOCK_CLANGS = [version for version in CLANGS if version >= 13]
READABLE_CLANGS = [version for version in CLANGS if version != 23]

each_runtime = pytest.mark.parametrize("runtime", OURS)
each_mode = pytest.mark.parametrize("mode", MODES.values(), ids=list(MODES))
each_live_way = pytest.mark.parametrize("extra", [[], RELOCATION], ids=["no-flag", "relocated"])


@dataclass(frozen=True)
class Clang:
    version: int

    @property
    def has_stock(self):
        return self.version >= 13

    def tool(self, name):
        """Such as "llvm-cov". There are no tools for 23: use raw_version=10 and those of 22."""
        if self.version == 23 and not name.startswith("clang"):
            return Clang(22).tool(name)
        if self.version in CONDA_CLANGS:
            return need(TOOLS / f"clang-{self.version}" / "bin" / name)
        return need(f"{name}-{self.version}")

    def command(self, cxx=False):
        words = [self.tool("clang++" if cxx else "clang"), "-w", f"-I{ROOT}/include"]
        if self.version in CONDA_CLANGS:
            # The library under test was built against this system's libc.
            words += ["--target=x86_64-linux-gnu", "--sysroot=/", "--gcc-toolchain=/usr"]
        return words

    def compile(self, output, *arguments, cxx=False, cwd=None):
        run(*self.command(cxx), "-c", *arguments, "-o", output, cwd=cwd)
        return output

    def link(self, output, *arguments, runtime="static", cxx=False, cwd=None):
        """Compiles too. `runtime` is a key of RUNTIMES, or flags. Returns a path to run."""
        linking = RUNTIMES[runtime] if isinstance(runtime, str) else runtime
        run(*self.command(cxx), *arguments, *linking, "-o", output, cwd=cwd)
        return f"./{output}"

    def read(self, *files, arguments=()):
        """Merges the files, or else all of out/, and fails on any complaint."""
        files = files or profiles()
        assert files, "no profile was written"
        merge = [self.tool("llvm-profdata"), "merge", "--text", *arguments]
        assert run(*merge, *files, "-o", "merged.txt").stderr == ""
        return Profile(Path("merged.txt").read_text())


def symbols(file, *options):
    """Names only, without an archive's member headings."""
    listing = run(Clang(22).tool("llvm-nm"), "--format=just-symbols", *options, file).stdout
    return {word for word in listing.split() if not word.endswith(":")}


def uses_libprofile(program):
    """True if the program has libprofile in it, and no part of stock."""
    names = symbols(program)
    stock = {"lprofWriteData", "lprofApplyPathPrefix"}
    return "prf_this_binary" in names and not names & stock
