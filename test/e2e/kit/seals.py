"""Modules that are large enough to seal their pools, and damage to such a pool."""

import os

from kit.outputs import profiles
from kit.programs import many_functions
from kit.rawfile import RawFile

SEAL = "user.libprofile.seal"
PADS = many_functions(2100)


def is_sealed():
    (pool,) = profiles()
    return SEAL in os.listxattr(pool)


def flip_bit(at, unseen=False):
    """With `unseen`, as a failing disk would: the file's time stays."""
    (pool,) = profiles()
    before = pool.stat()
    with pool.open("r+b") as file:
        file.seek(at, os.SEEK_END if at < 0 else os.SEEK_SET)
        (byte,) = file.read(1)
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 1]))
    if unseen:
        os.utime(pool, ns=(before.st_atime_ns, before.st_mtime_ns))


def last_record():
    (pool,) = profiles()
    return pool.stat().st_size - len(RawFile.load(pool).rest) - 64
