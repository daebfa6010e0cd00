"""The libprofile command, and what it writes."""

import re
from pathlib import Path

from kit.commands import run
from kit.config import BUILD

LIBPROFILE = BUILD / "bin" / "libprofile"


def libprofile(*arguments, **more):
    return run(LIBPROFILE, *arguments, **more)


def under_run(script, *options, **more):
    """Runs a shell script under `libprofile run`, with profiles in out/."""
    return libprofile("run", "-o", "out", *options, "--", "sh", "-ec", script, **more)


def function_counts(report="report"):
    """{function: calls} from a report's lcov file."""
    counts, lcov = {}, Path(report, "coverage.lcov").read_text()
    for calls, name in re.findall(r"^FNDA:(\d+),(.+)$", lcov, re.M):
        counts[name] = counts.get(name, 0) + int(calls)
    return counts


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
