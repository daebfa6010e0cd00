"""macOS programs are compiled, linked and inspected. They cannot be run here."""

import re

import pytest
from kit.cache import cached
from kit.cmake import SEVEN_CALLS, installed, pkg_config
from kit.commands import need, run
from kit.compilers import COVERAGE, PGO, Clang, symbols
from kit.config import FULL, ROOT, TOOLS
from kit.programs import source

if FULL:

    @pytest.fixture
    def sdk():
        """An SDK made of zig's headers and stubs."""
        need(TOOLS / "zig" / "bin" / "zig")
        libc = TOOLS / "zig" / "lib" / "zig" / "libc"

        def make(directory):
            (directory / "usr" / "lib").mkdir(parents=True)
            (directory / "usr" / "include").symlink_to(libc / "include" / "any-macos-any")
            (directory / "usr/lib/libSystem.tbd").symlink_to(libc / "darwin" / "libSystem.tbd")

        return cached("macOS SDK", make)

    @pytest.fixture(params=["arm64", "x86_64"])
    def link(request, sdk, clang):
        triple = f"{request.param}-apple-macos11"
        prefix = installed(
            CMAKE_SYSTEM_NAME="Darwin", CMAKE_C_COMPILER=clang.tool("clang"),
            CMAKE_C_COMPILER_TARGET=triple, CMAKE_OSX_SYSROOT=sdk,
            CMAKE_EXE_LINKER_FLAGS="-fuse-ld=lld",
        )

        def link(*arguments):
            result = run(clang.tool("clang"), f"--target={triple}", "-isysroot", sdk,
                         "-fuse-ld=lld", *arguments, *pkg_config(prefix), "-o", "main")
            assert result.stderr == ""
            header = run(clang.tool("llvm-objdump"), "-h", "main").stdout
            assert request.param.replace("_", "-") in header

        return link

    def sections():
        """{name: (begin, end)}"""
        listing = run(Clang(22).tool("llvm-objdump"), "-h", "main").stdout
        rows = re.findall(r"^ +\d+ (\S+) +(\w+) (\w+)", listing, re.MULTILINE)
        return {name: (int(at, 16), int(at, 16) + int(size, 16)) for name, size, at in rows}

    def descriptor_bounds():
        """The first four pairs of addresses in prf_this_binary, as the loader will find them."""
        listing = run(Clang(22).tool("llvm-nm"), "main").stdout
        address = int(re.search(r"(\w+) . _prf_this_binary\n", listing)[1], 16)
        run(Clang(22).tool("llvm-objcopy"), "--dump-section=__DATA,__data=data", "main", "copy")
        with open("data", "rb") as data:
            data.seek(address - sections()["__data"][0] + 8)
            words = [int.from_bytes(data.read(8), "little") for _ in range(8)]
        return list(zip(words[::2], words[1::2]))

    @pytest.mark.parametrize("flags", [COVERAGE, PGO], ids=["coverage", "pgo"])
    @pytest.mark.parametrize("extra", [[], ["-Wl,-dead_strip"], ["-shared"]], ids=str)
    def test_sections_and_symbols(link, flags, extra):
        link(source("main.c", SEVEN_CALLS), *flags, *extra, "-Wl,-no_fixup_chains")
        found = sections()
        records, counters, bitmap, names = descriptor_bounds()
        assert records == found["__llvm_prf_data"] and records[1] - records[0] == 2 * 64
        assert counters == found["__llvm_prf_cnts"] and counters[1] - counters[0] == 3 * 8
        assert names == found["__llvm_prf_names"] and names[0] < names[1]
        assert bitmap[0] == bitmap[1]
        assert "__libprofile1" in found
        assert found.keys() & {"__mod_init_func", "__init_offsets"}
        assert {"___llvm_profile_runtime", "_prf_start"} <= symbols("main", "--defined-only")
        assert not [name for name in symbols("main", "-g") if name.startswith("_prf_")]

    def test_the_whole_archive_needs_only_libsystem(clang, link):
        link(source("main.c", SEVEN_CALLS), *COVERAGE, "-Wl,-all_load")
        assert {"_llvm_gcov_init", "___llvm_profile_write_buffer"} <= symbols("main")
        libraries = run(clang.tool("llvm-objdump"), "--macho", "--dylibs-used", "main").stdout
        assert re.findall(r"\S+\.dylib", libraries) == ["/usr/lib/libSystem.B.dylib"]

    def test_the_darwin_layer_passes_clang_tidy(sdk):
        run(need("clang-tidy-22"), "--quiet", ROOT / "src/os/darwin.c", "--", "-std=c11",
            "--target=arm64-apple-macos11", "-isysroot", sdk, "-D_DARWIN_C_SOURCE",
            f"-I{ROOT}/src", f"-I{ROOT}/include")
