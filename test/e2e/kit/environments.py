"""The file systems, and the systems that lack a feature, in which the file layer is tested.

Each test in MATRIX_FOLDERS runs in each environment, but for these:

- `@needs("locks")` leaves out the environments that lack that feature.
- A test with "%c" in a parameter needs "mappings".
- `@once` leaves only the first environment. So does a parameter `version` other than 22, or
  `runtime` "shared", as neither changes which calls are made on a file.
- `@within("disk", "tmpfs")` leaves only those.
- "no-extras" lacks all of EXTRAS at once, except those that the test needs.
- One missing call can hide another, so each of EXTRAS also runs alone, in its `only_in` files.

LIBPROFILE_ENVIRONMENTS=overlayfs,no-proc chooses any of them by name, and "all" chooses all.
Those then run in every file.
"""

import errno
import fcntl
import mmap
import os
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from kit.commands import launching, without_proc
from kit.mounts import mounted
from kit.syscalls import refusing

MATRIX_FOLDERS = {"files", "processes", "live"}

FEATURES = {
    "locks": "byte-range locks of any kind",
    "mapped-locks": "a mapping keeps a lock, so that no descriptor has to stay open",
    "mappings": "shared mappings of files",
    "attributes": "extended attributes",
    "times": "setting a file's time",
    "proc": "/proc",
}
needs = pytest.mark.needs
once = pytest.mark.once
within = pytest.mark.within


@dataclass(frozen=True)
class Environment:
    name: str
    lacks: tuple = ()
    refused: tuple = ()  # rules for `refusing`
    file_system: str = ""
    warning: str = ""  # a line that holds this is expected here, and taken out of stderr
    only_in: tuple = ()  # the names of test files, if it is not for all

    @property
    def needs_root(self):
        return bool(self.file_system) or "proc" in self.lacks

    def launcher(self):
        return [*(without_proc() if "proc" in self.lacks else []),
                *(refusing(self.refused) if self.refused else [])]

    def fitted_to(self, item):
        return _without_extras(_needed(item)) if self == NO_EXTRAS else self

    @contextmanager
    def entered(self, directory):
        """Puts the file system on an empty directory, and starts programs through the launcher."""
        with mounted(self.file_system, directory), launching(self.launcher(), self.warning):
            yield self


def _calls(error, names):
    return tuple((name, error) for name in names.split())


def _fcntl(error, *commands):
    return tuple(("fcntl", error, 1, 0xFFFFFFFF, command) for command in commands)


_OPEN_FILE_LOCKS = fcntl.F_OFD_GETLK, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLKW
_CLASSIC_LOCKS = fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW
_LOCKS = _fcntl(errno.ENOLCK, *_OPEN_FILE_LOCKS, *_CLASSIC_LOCKS) + _calls(errno.ENOLCK, "flock")
_MAPPINGS = (("mmap", errno.ENODEV, 3, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS, mmap.MAP_SHARED),)
_ATTRIBUTES = " ".join(f"{form}{verb}xattr" for form in ("", "l", "f")
                       for verb in ("get", "set", "list", "remove"))

_GCDA, _LARGE, _SEALS = "test_gcda.py", "test_large_modules.py", "test_seals.py"

# What the runtime uses where it can, and otherwise does without.
EXTRAS = [
    Environment("no-attributes", ("attributes",), _calls(errno.EOPNOTSUPP, _ATTRIBUTES),
                only_in=(_SEALS,)),
    Environment("no-fallocate", (), _calls(errno.EOPNOTSUPP, "fallocate"),
                only_in=(_LARGE, _SEALS)),
    Environment("no-madvise", (), _calls(errno.ENOSYS, "madvise"), only_in=(_LARGE, _SEALS)),
    Environment("no-hard-links", (), _calls(errno.EPERM, "link linkat"), only_in=(_GCDA,)),
    Environment("no-utimensat", ("times",), _calls(errno.EPERM, "utimensat"), only_in=(_SEALS,)),
    Environment("no-proc", ("proc",), only_in=(_LARGE,)),
]


def _without_extras(needed):
    parts = [extra for extra in EXTRAS if needed.isdisjoint(extra.lacks)]
    return Environment("no-extras", sum((part.lacks for part in parts), ()),
                       sum((part.refused for part in parts), ()))


NO_EXTRAS = _without_extras(set())
ENVIRONMENTS = {environment.name: environment for environment in [
    Environment("disk"),
    Environment("tmpfs", file_system="tmpfs"),
    Environment("overlayfs", ("mapped-locks",), file_system="overlay"),
    Environment("no-ofd-locks", ("mapped-locks",), _fcntl(errno.EINVAL, *_OPEN_FILE_LOCKS)),
    Environment("no-locks", ("locks", "mapped-locks"), _LOCKS, warning="has no locks"),
    Environment("no-mappings", ("mappings", "mapped-locks"), _MAPPINGS),
    NO_EXTRAS,
    *EXTRAS,
]}
DEFAULT_ENVIRONMENT = ENVIRONMENTS["disk"]


def chosen_environments(file_name):
    """Only root can mount."""
    names = os.environ.get("LIBPROFILE_ENVIRONMENTS")
    if names:
        names = ENVIRONMENTS if names == "all" else names.split(",")
        return [ENVIRONMENTS[name] for name in names]
    return [environment for environment in ENVIRONMENTS.values()
            if (not environment.only_in or file_name in environment.only_in)
            and (os.geteuid() == 0 or not environment.needs_root)]


def _needed(item):
    needed = {feature for mark in item.iter_markers("needs") for feature in mark.args}
    assert needed <= FEATURES.keys(), f"{item.nodeid} needs an unknown feature"
    if any(isinstance(value, str) and "%c" in value for value in item.callspec.params.values()):
        needed.add("mappings")
    return needed


def suits(environment, item):
    """Whether a test is to run in an environment."""
    parameters, needed = item.callspec.params, _needed(item)
    if (item.get_closest_marker("once") or parameters.get("version", 22) != 22
            or parameters.get("runtime") == "shared"):
        return environment == DEFAULT_ENVIRONMENT
    if mark := item.get_closest_marker("within"):
        return environment in [ENVIRONMENTS[name] for name in mark.args]
    return needed.isdisjoint(environment.fitted_to(item).lacks)
