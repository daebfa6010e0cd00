"""The file systems, and the systems that lack a feature, in which the file layer is tested.

Each test in MATRIX_FOLDERS runs in each environment, but for these:

- `@needs("locks")` leaves out the environments that lack that feature.
- A test with "%c" in a parameter needs "mappings".
- `@once`, or a parameter `version` other than 22, leaves only the first environment.

LIBPROFILE_ENVIRONMENTS=overlayfs,no-locks chooses any of them by name, and "all" chooses all.
"""

import errno
import fcntl
import mmap
import os
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from kit.commands import launching, without_proc
from kit.config import FULL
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


@dataclass(frozen=True)
class Environment:
    name: str
    lacks: tuple = ()
    refused: tuple = ()  # rules for `refusing`
    file_system: str = ""
    warning: str = ""  # a line that holds this is expected here, and taken out of stderr

    @property
    def needs_root(self):
        return bool(self.file_system) or "proc" in self.lacks

    def launcher(self):
        if "proc" in self.lacks:
            return without_proc()
        return refusing(self.refused) if self.refused else []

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

ENVIRONMENTS = {environment.name: environment for environment in [
    Environment("disk"),
    Environment("tmpfs", file_system="tmpfs"),
    Environment("overlayfs", ("mapped-locks",), file_system="overlay"),
    Environment("no-ofd-locks", ("mapped-locks",), _fcntl(errno.EINVAL, *_OPEN_FILE_LOCKS)),
    Environment("no-locks", ("locks", "mapped-locks"), _LOCKS, warning="has no locks"),
    Environment("no-mappings", ("mappings", "mapped-locks"), _MAPPINGS),
    Environment("no-attributes", ("attributes",), _calls(errno.EOPNOTSUPP, _ATTRIBUTES)),
    Environment("no-fallocate", (), _calls(errno.EOPNOTSUPP, "fallocate")),
    Environment("no-madvise", (), _calls(errno.ENOSYS, "madvise")),
    Environment("no-hard-links", (), _calls(errno.EPERM, "link linkat")),
    Environment("no-utimensat", ("times",), _calls(errno.EPERM, "utimensat")),
    Environment("no-proc", ("proc",)),
]}
DEFAULT_ENVIRONMENT = ENVIRONMENTS["disk"]


def chosen_environments():
    """Only the full matrix takes features away. Only root can mount."""
    names = os.environ.get("LIBPROFILE_ENVIRONMENTS")
    if names:
        names = ENVIRONMENTS if names == "all" else names.split(",")
        return [ENVIRONMENTS[name] for name in names]
    return [environment for name, environment in ENVIRONMENTS.items()
            if (FULL or not name.startswith("no-"))
            and (os.geteuid() == 0 or not environment.needs_root)]


def suits(environment, item):
    """Whether a test is to run in an environment."""
    parameters = item.callspec.params
    needed = {feature for mark in item.iter_markers("needs") for feature in mark.args}
    assert needed <= FEATURES.keys(), f"{item.nodeid} needs an unknown feature"
    if any(isinstance(value, str) and "%c" in value for value in parameters.values()):
        needed.add("mappings")
    if item.get_closest_marker("once") or parameters.get("version", 22) != 22:
        return environment == DEFAULT_ENVIRONMENT
    return needed.isdisjoint(environment.lacks)
