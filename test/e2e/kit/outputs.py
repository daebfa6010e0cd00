"""Profile names, the files that they give, and the counts in those."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

PLAIN, POOL = "out/p.profraw", "out/p%m.profraw"
LIVE_PLAIN, LIVE = "out/p%c.profraw", "out/p%m%c.profraw"
each_name = pytest.mark.parametrize("name", [PLAIN, POOL, LIVE], ids=["plain", "pool", "live"])


def file_names(directory="out"):
    """All that is below a directory and is not one, relative to it."""
    found = (path for path in Path(directory).rglob("*") if not path.is_dir())
    return sorted(str(path.relative_to(directory)) for path in found)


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


def pad_counts(profile, prefix="pad"):
    """The distinct counts of the functions from many_functions."""
    return {
        counters[0] for name, counters in profile.counters.items() if re.match(rf"{prefix}\d", name)
    } or {0}
