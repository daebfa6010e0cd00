"""File systems and swap space that last for one test. Only root can have them."""

import ctypes
import functools
import os
from contextlib import contextmanager
from pathlib import Path

from kit.commands import need, run

_CLONE_NEWNS, _MS_REC, _MS_SLAVE, _MNT_DETACH = 0x20000, 0x4000, 0x80000, 2
_libc = ctypes.CDLL(None, use_errno=True)


def _call(function, *arguments):
    words = [os.fsencode(word) if isinstance(word, (str, Path)) else word for word in arguments]
    if getattr(_libc, function)(*words):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


@functools.cache
def _make_mounts_private():
    """So that they end with this worker, however it ends."""
    _call("unshare", _CLONE_NEWNS)
    _call("mount", "none", "/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None)


def _overlay_options(directory):
    layers = {name: Path(f"{directory}.{name}") for name in ("lowerdir", "upperdir", "workdir")}
    for layer in layers.values():
        layer.mkdir()
    return ",".join(f"{name}={layer}" for name, layer in layers.items())


@contextmanager
def mounted(kind, directory):
    """Covers a directory with an empty file system. With no `kind` it does nothing."""
    if not kind:
        yield
        return
    _make_mounts_private()
    options = _overlay_options(directory) if kind == "overlay" else "mode=700"
    _call("mount", kind, directory, kind, ctypes.c_ulong(0), options)
    try:
        yield
    finally:
        _call("umount2", directory, _MNT_DETACH)


@contextmanager
def swap_space(path, megabytes=16):
    Path(path).write_bytes(bytes(megabytes << 20))
    Path(path).chmod(0o600)
    run(need("mkswap"), path)
    _call("swapon", path, 0)
    try:
        yield
    finally:
        _call("swapoff", path)
        Path(path).unlink()
