"""Runs an x86-64 Mach-O program that has no imports, at its preferred address.

    macho.py PROGRAM [ARGUMENTS]

As dyld does, it calls the initialisers in the order in which they were linked, and then the entry.
"""

import ctypes
import mmap
import os
import struct
import sys
from pathlib import Path

SEGMENT, MAIN, INITIALISERS = 0x19, 0x80000028, 9
MAP_FIXED_NOREPLACE = 0x100000


def commands(image):
    at = 32
    for _ in range(struct.unpack_from("<I", image, 16)[0]):
        kind, size = struct.unpack_from("<2I", image, at)
        yield kind, image[at : at + size]
        at += size


def place(address, size, contents):
    call = ctypes.CDLL(None).mmap
    call.restype, call.argtypes = ctypes.c_long, [ctypes.c_long] * 6
    access = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_FIXED_NOREPLACE
    assert call(address, size, access, flags, -1, 0) == address
    ctypes.memmove(address, contents, len(contents))


def load(image):
    """Gives the addresses of the functions to call."""
    functions = []
    for kind, command in commands(image):
        if kind == SEGMENT:
            address, size, at, stored, _, _, count = struct.unpack_from("<4Q3I", command, 24)
            if stored and not at:
                base = address
            if address and size:
                place(address, size, image[at : at + stored])
            for section in range(72, 72 + 80 * count, 80):
                size, at, flags = struct.unpack_from("<QI12xI", command, section + 40)
                if flags & 0xFF == INITIALISERS:
                    functions += struct.unpack_from(f"<{size // 8}Q", image, at)
        elif kind == MAIN:
            entry = base + struct.unpack_from("<Q", command, 8)[0]
    return [*functions, entry]


def strings(words):
    return (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words))


if __name__ == "__main__":
    function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    arguments = strings(sys.argv[1:])
    variables = strings([f"{name}={value}" for name, value in os.environ.items()])
    for each in load(Path(sys.argv[1]).read_bytes()):
        status = function(each)(len(arguments) - 1, arguments, variables)
    sys.exit(status)
