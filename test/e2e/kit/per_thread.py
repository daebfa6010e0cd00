"""Programs that are built under `libprofile run --per-thread`."""

from kit.cache import cached
from kit.compilers import PGO, Clang
from kit.programs import source
from kit.tool import libprofile

FAST = "Counters are per thread"


def link_per_thread(text, *flags, mode="--coverage", version=22, name="app", cxx=False):
    """Builds a text once a run, and gives its place in the cache."""
    def make(directory):
        libprofile("run", mode, "--per-thread", "-o", "gone", "--", *Clang(version).command(cxx),
                   source(directory / ("main.cc" if cxx else "main.c"), text), *flags, "-o", name,
                   cwd=directory)
        (directory / "gone").rmdir()

    return cached(("per thread", text, flags, mode, version, name, cxx), make) / name


def mode_of(flags):
    return "--pgo" if PGO[0] in flags else "--coverage"


def decisions(result):
    """What a program with verbose=1 said of its counters: "per thread", or why they are atomic."""
    return ["per thread" if FAST in line else line.split('": ')[1]
            for line in result.stderr.splitlines() if FAST in line or "Counters are atomic" in line]
