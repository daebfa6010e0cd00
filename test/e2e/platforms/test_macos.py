"""macOS programs are compiled, linked and inspected. They cannot be run here."""

import re
from itertools import product
from pathlib import Path

import pytest
from kit import darwin
from kit.cmake import SEVEN_CALLS, pkg_config
from kit.commands import run
from kit.compilers import COVERAGE, PGO, Clang, symbols
from kit.config import FULL, ROOT
from kit.ports import tidy
from kit.programs import source

pytestmark = pytest.mark.slow

if FULL:

    @pytest.fixture(params=[*product(["arm64", "x86_64"], darwin.LINKERS)], ids="-".join)
    def link(request, clang):
        processor, linker = request.param
        prefix = darwin.installed_for(processor)

        def link(*arguments):
            result = run(clang.tool("clang"), *darwin.target(processor),
                         *darwin.linker_flags(linker), *arguments, *pkg_config(prefix), "-o", "main")
            assert result.stderr == ""
            header = run(clang.tool("llvm-objdump"), "-h", "main").stdout
            assert processor.replace("_", "-") in header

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
        assert counters[0] % 0x4000 == 0 and records[0] % 0x4000 == 0
        assert bitmap[0] == bitmap[1]
        assert "__libprofile2" in found
        assert found.keys() & {"__mod_init_func", "__init_offsets"}
        assert {"___llvm_profile_runtime", "_prf_start"} <= symbols("main", "--defined-only")
        assert not [name for name in symbols("main", "-g") if name.startswith("_prf_")]

    def test_the_whole_archive_needs_only_libsystem(clang, link):
        link(source("main.c", SEVEN_CALLS), *COVERAGE, "-Wl,-all_load")
        assert {"_llvm_gcov_init", "___llvm_profile_write_buffer"} <= symbols("main")
        libraries = run(clang.tool("llvm-objdump"), "--macho", "--dylibs-used", "main").stdout
        assert re.findall(r"\S+\.dylib", libraries) == ["/usr/lib/libSystem.B.dylib"]

    def test_gcov_with_a_list_of_exports(link):
        """The driver adds stock's names to the list, and its archive, for which an empty one does."""
        Path("lib/darwin").mkdir(parents=True)
        run(Clang(22).tool("llvm-ar"), "--format=darwin", "rcs", "lib/darwin/libclang_rt.profile_osx.a")
        link(source("main.c", SEVEN_CALLS, prelude=False), "--coverage", "-resource-dir", ".",
             "-Wl,-exported_symbol,_main")
        assert symbols("main", "-g", "--defined-only") - {"__mh_execute_header"} == {
            "_main", "___gcov_dump", "___gcov_reset", "_writeout_fn_list", "_reset_fn_list"}

    def test_the_docs_give_the_installed_flags():
        text = (ROOT / "docs" / "platforms.md").read_text().split("## macOS")[1]
        flags = [flag for flag in pkg_config(darwin.installed_for("arm64")) if "-Wl," in flag]
        assert flags[0] == "-Wl,-u,___llvm_profile_runtime"
        assert re.findall(r"-Wl,\S+", text.split("```")[1]) == flags

    def test_bionic_is_not_asked_to_cancel_threads(clang):
        """Only this file, against glibc's headers: Android's are not at hand."""
        for flags, asks in ([], True), (["-D__BIONIC__"], False):
            clang.compile("transfer.o", ROOT / "src/os/posix/posix_transfer.c", f"-I{ROOT}/src", *flags)
            assert ("pthread_setcancelstate" in symbols("transfer.o")) == asks

    def test_the_darwin_layer_passes_clang_tidy():
        tidy(["src/os/darwin/*.c", "src/api/object/macho_*.c"], *darwin.target("arm64"), "-D_DARWIN_C_SOURCE")
