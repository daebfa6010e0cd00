"""The build with no libc, on qemu's Cortex-M3 board."""

import re
from pathlib import Path

import pytest
from kit.cmake import build_project, configure, installed, line_counts
from kit.commands import need, run
from kit.compilers import CLANGS, COVERAGE, PGO, Clang, symbols
from kit.config import ROOT
from kit.programs import source

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "test" / "cortex-m"
TRIPLE = "thumbv7m-none-eabi"
POOL_SIZE = 512
# Clang 23's profiles are converted, since there is no reader for them.
STREAM = "libprofile_stream(__clang_major__ == 23 ? 10 : 0, board_send, NULL)"
CALLS = """
#include "board.h"
#include <libprofile/instr_prof.h>
#include <libprofile/libprofile.h>
void often(void) {}
void seldom(void) {}
void (*volatile call)(void);
void work(void) { for (int i = 0; i < 10; i++) { call = i < 7 ? often : seldom; call(); } }
"""


@pytest.fixture
def archive():
    prefix = installed(
        CMAKE_SYSTEM_NAME="Generic", CMAKE_C_COMPILER=Clang(22).tool("clang"),
        CMAKE_C_COMPILER_TARGET=TRIPLE, CMAKE_BUILD_TYPE="MinSizeRel",
        LIBPROFILE_NODE_POOL_SIZE=POOL_SIZE,
    )
    return prefix / "lib" / "libprofile.a"


def boot(firmware):
    Path("out").mkdir()
    run(need("qemu-system-arm"), "-M", "mps2-an385", "-nodefaults", "-display", "none",
        "-no-reboot", "-serial", "file:out/serial.profraw", "-kernel", firmware, timeout=30)


def link(clang, archive, main, flags, script=EXAMPLE / "firmware.ld"):
    common = [f"--target={TRIPLE}", "-ffreestanding", f"-I{EXAMPLE}", f"-I{ROOT}/include"]
    source("main.c", CALLS + f"int main(void) {{ {main} }}", prelude=False)
    run(clang.tool("clang"), *common, *flags, "-c", "main.c")
    run(Clang(22).tool("clang"), *common, "-c", EXAMPLE / "board.c", EXAMPLE / "memory.c")
    run(need("ld.lld-22"), "--gc-sections", "-T", script, "main.o", "board.o", "memory.o", archive,
        "-o", "firmware")
    return "firmware"


def test_the_example(clang):
    configure(EXAMPLE, "build", "--toolchain", EXAMPLE / "toolchain.cmake",
              CMAKE_C_COMPILER=clang.tool("clang"), CMAKE_BUILD_TYPE="MinSizeRel")
    build_project("build")
    boot("build/firmware")
    run(clang.tool("llvm-profdata"), "merge", "out/serial.profraw", "-o", "merged.profdata")
    report = run(clang.tool("llvm-cov"), "export", "-format=lcov", "build/firmware",
                 "-instr-profile=merged.profdata").stdout
    assert line_counts(report) == {5: 10, 6: 10, 7: 3, 8: 7, 9: 0, 10: 7, 11: 7}


def test_only_memory_routines_are_needed(archive):
    needed = symbols(archive, "--undefined-only") - symbols(archive, "--defined-only")
    expected = r"mem(cpy|set|cmp)|__aeabi_mem(cpy|set|clr)[48]?|__(start|stop)___llvm_\w+"
    assert needed and [name for name in needed if not re.fullmatch(expected, name)] == []


@pytest.mark.parametrize("version", CLANGS)
@pytest.mark.parametrize("flags", [COVERAGE + ["-include", "libprofile/hint.h"], PGO],
                         ids=["coverage", "pgo"])
def test_stream(archive, version, flags):
    clang = Clang(version)
    boot(link(clang, archive, f"work(); return {STREAM};", flags))
    assert (clang.read()["often"], clang.read()["seldom"]) == (7, 3)
    assert clang.read().values() == ({"often": 7, "seldom": 3} if flags is PGO else {})


@pytest.mark.parametrize("version", [13, 14, 16])
@pytest.mark.parametrize("flags", [COVERAGE, PGO], ids=["coverage", "pgo"])
def test_registration_finds_sections_that_lost_their_names(archive, version, flags):
    script = (EXAMPLE / "firmware.ld").read_text()
    Path("merged.ld").write_text(re.sub(r"__llvm_prf_(\w+) :", r".other_\1 :", script))
    clang = Clang(version)
    boot(link(clang, archive, f"work(); return {STREAM};", flags, "merged.ld"))
    assert "__llvm_profile_register_function" in symbols("firmware")
    assert "__llvm_prf_data" not in run("readelf", "-SW", "firmware").stdout
    assert (clang.read()["often"], clang.read()["seldom"]) == (7, 3)


@pytest.mark.parametrize("version", [13, 16])
def test_registration_leaves_the_linkers_bounds_alone(archive, version):
    """With records in flash, their counters are not near them."""
    script = (EXAMPLE / "firmware.ld").read_text()
    script = re.sub(r".*__llvm_prf_data :.*\n", "", script).replace(
        "__llvm_prf_names :", "__llvm_prf_data : { KEEP(*(__llvm_prf_data)) } > FLASH\n"
        "__llvm_prf_names :")
    Path("flash.ld").write_text(script)
    clang = Clang(version)
    boot(link(clang, archive, f"work(); return {STREAM};", COVERAGE, "flash.ld"))
    assert (clang.read()["often"], clang.read()["seldom"]) == (7, 3)


def test_buffers(clang, archive):
    boot(link(clang, archive, f"""
        static char buffer[2048];
        size_t size;
        work();
        if (libprofile_write_buffer(buffer + 1, sizeof buffer - 1, &size)) return 1;
        __llvm_profile_reset_counters();
        for (int i = 0; i < 3; i++) __llvm_profile_merge_from_buffer(buffer + 1, size);
        return {STREAM};
    """, PGO))
    assert clang.read()["often"] == 21
    assert clang.read().values() == {"often": 21, "seldom": 9}


def test_a_full_pool_drops_values_and_keeps_counts(archive):
    """Clang 16 reserves no nodes here, so the pool is all there is."""
    clang = Clang(16)
    boot(link(clang, archive, f"""
        static char to[600], from[600];
        work();
        for (volatile size_t size = 0; size < 600; size++) __builtin_memcpy(to, from, size);
        return {STREAM};
    """, PGO))
    # The pool's header takes 8 bytes, each function's site pointers 8, and a node 32.
    assert len(clang.read().values()) == (POOL_SIZE - 3 * 8) // 32
    assert clang.read().values()["often"] == clang.read()["often"] == 7
