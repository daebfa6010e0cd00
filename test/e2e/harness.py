"""What the end-to-end tests share: compilers, building, running, and reading profiles."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LIBPROFILE_BUILD", ROOT / "build")).resolve()
TOOLS = Path(os.environ.get("LIBPROFILE_TOOLS", Path.home() / ".cache" / "libprofile"))
FULL = os.environ.get("LIBPROFILE_MATRIX") == "full"

ARCHIVE = BUILD / "lib" / "libprofile.a"
RUNTIMES = {
    "stock": [],
    "static": ["-noprofilelib", "-u", "__llvm_profile_runtime", ARCHIVE],
    "shared": ["-noprofilelib", f"-L{BUILD}/lib", "-lprofile", f"-Wl,-rpath,{BUILD}/lib"],
}
COVERAGE = ["-fprofile-instr-generate", "-fcoverage-mapping"]
PGO = ["-fprofile-generate"]
LINKERS = ["bfd", "gold", "lld", "mold"]

DEBIAN_CLANGS = [13, 14, 16, 19, 22]
CONDA_CLANGS = [11, 12, 18, 23]
CLANGS = sorted(DEBIAN_CLANGS + (CONDA_CLANGS if FULL else []))

PRELUDE = """#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <libprofile/instr_prof.h>
#include <libprofile/libprofile.h>
""" + "".join(
    f"#include <{name}.h>\n"
    for name in "dlfcn errno fcntl pthread signal stdlib string sys/mman sys/resource sys/stat "
    "sys/wait unistd".split()
) + """#define TIMES(n) for (long i_ = 0; i_ < (n); i_++)
"""


def need(program):
    """The path of a program. Its absence is a skip, which CI counts as a failure."""
    return shutil.which(str(program)) or pytest.skip(f"{program} is not installed")


def run(*command, env=None, status=0, timeout=120, **options):
    """Runs a command with no profile settings but `env`. A `status` of None accepts any."""
    ours = ("LLVM_PROFILE_", "LLVM_VP_", "LIBPROFILE_OPTIONS", "GCOV_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
    environment.update({k: str(v) for k, v in (env or {}).items()})
    options.setdefault("text", True)
    result = subprocess.run(
        [str(word) for word in command],
        env=environment, capture_output=True, timeout=timeout, check=False, **options,
    )
    assert status is None or result.returncode == status, f"{result.args}\n{result.stderr}"
    return result


def run_profiled(name, *command, options=None, env=None, **more):
    """Runs a program with LLVM_PROFILE_FILE=name and LIBPROFILE_OPTIONS=options."""
    settings = {"LLVM_PROFILE_FILE": name, **({"LIBPROFILE_OPTIONS": options} if options else {})}
    return run(*command, env={**settings, **(env or {})}, **more)


def source(name, text, prelude=True):
    """Writes a source file in the test's directory."""
    Path(name).write_text((PRELUDE if prelude else "") + text)
    return name


def profiles(directory="out"):
    return sorted(path for path in Path(directory).rglob("*.profraw") if path.is_file())


@dataclass
class Profile:
    """The output of `llvm-profdata merge --text`."""

    text: str
    counters: dict = field(default_factory=dict)

    def __post_init__(self):
        pattern = r"^(.+)\n# Func Hash:\n\d+\n# Num Counters:\n\d+\n# Counter Values:\n((?:\d+\n)+)"
        for name, values in re.findall(pattern, self.text, re.MULTILINE):
            self.counters[name] = [int(value) for value in values.split()]

    def __getitem__(self, function):
        """A function's first counter."""
        return self.counters[function][0]

    def values(self):
        """Each call target, size or vtable, with its count over all sites."""
        totals = {}
        for value, count in re.findall(r"^(.+):(\d+)$", self.text, re.MULTILINE):
            totals[value] = totals.get(value, 0) + int(count)
        return totals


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

    def compile(self, output, *arguments, cxx=False):
        run(*self.command(cxx), "-c", *arguments, "-o", output)
        return output

    def link(self, output, *arguments, runtime="static", cxx=False):
        """Compiles too. `runtime` is a key of RUNTIMES. Returns a path that can be run."""
        run(*self.command(cxx), *arguments, *RUNTIMES[runtime], "-o", output)
        return f"./{output}"

    def read(self, *files, arguments=()):
        """Merges the files, or else all of out/, and fails on any complaint."""
        files = files or profiles()
        assert files, "no profile was written"
        merge = [self.tool("llvm-profdata"), "merge", "--text", *arguments]
        assert run(*merge, *files, "-o", "merged.txt").stderr == ""
        return Profile(Path("merged.txt").read_text())
