"""Building for macOS, with zig's headers and stubs, and either linker."""

from kit.cache import cached
from kit.cmake import installed
from kit.commands import need
from kit.compilers import Clang
from kit.config import TOOLS

LINKERS = ["lld", "ld64"]


def sdk():
    need(TOOLS / "zig" / "bin" / "zig")
    libc = TOOLS / "zig" / "lib" / "zig" / "libc"

    def make(directory):
        (directory / "usr" / "lib").mkdir(parents=True)
        (directory / "usr" / "include").symlink_to(libc / "include" / "any-macos-any")
        (directory / "usr/lib/libSystem.tbd").symlink_to(libc / "darwin" / "libSystem.tbd")

    return cached("macOS SDK", make)


def target(processor):
    return [f"--target={processor}-apple-macos11", "-isysroot", sdk()]


def linker_flags(linker):
    if linker == "lld":
        return ["-fuse-ld=lld"]
    apples = need(TOOLS / "ld64" / "bin" / "x86_64-apple-darwin13.4.0-ld")
    return [f"--ld-path={apples}", "-mlinker-version=956"]


def installed_for(processor, **variables):
    return installed(
        CMAKE_SYSTEM_NAME="Darwin", CMAKE_C_COMPILER=Clang(22).tool("clang"),
        CMAKE_C_COMPILER_TARGET=f"{processor}-apple-macos11", CMAKE_OSX_SYSROOT=sdk(),
        CMAKE_EXE_LINKER_FLAGS="-fuse-ld=lld", **variables,
    )
