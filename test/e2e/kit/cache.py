"""Builds that all workers of one pytest run share. What is in the cache must not be changed."""

import fcntl
import shutil
from hashlib import sha256

_root = None


def keep_cache_in(directory):
    global _root
    directory.mkdir(exist_ok=True)
    _root = directory


def cached(key, make):
    """The directory that `make(directory)` filled. The repr of `key` holds all it depends on."""
    place = _root / sha256(repr(key).encode()).hexdigest()[:20]
    with open(f"{place}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not place.with_suffix(".done").exists():
            shutil.rmtree(place, ignore_errors=True)
            place.mkdir()
            make(place)
            place.with_suffix(".done").touch()
    return place
