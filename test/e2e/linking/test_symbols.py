"""libprofile has stock's functions."""

import re

import pytest
from kit.commands import run
from kit.compilers import COVERAGE, STOCK_CLANGS, Clang, each_runtime
from kit.config import ARCHIVE, LIBRARIES
from kit.programs import source
from kit.rawfile import RawFile, native_version
from kit.sample import LIBRARY, link

EVERY_STOCK = pytest.mark.parametrize("version", STOCK_CLANGS)


def functions(archive):
    listing = run("nm", "--extern-only", "--defined-only", archive).stdout
    return set(re.findall(r" [TW] ((?:__llvm_|__gcov_|llvm_)\w+)$", listing, re.MULTILINE))


def stock_functions(version):
    plan = run(*Clang(version).command(), "-###", "-fprofile-generate", source("a.c", "")).stderr
    [archive] = set(re.findall(r'"([^"]*libclang_rt\.profile[^"]*)"', plan))
    return functions(archive)


@pytest.mark.parametrize("ours", [ARCHIVE, LIBRARIES / "libprofile_nonshared.a"],
                         ids=["static", "shared"])
def test_no_function_is_missing(ours):
    stocks = set().union(*(stock_functions(version) for version in STOCK_CLANGS))
    assert {"__llvm_profile_write_file", "__gcov_dump", "llvm_gcda_end_file"} <= stocks
    assert stocks - functions(ours) == set()


@each_runtime
def test_a_library_exports_only_what_stock_does(clang, runtime):
    clang.link("library.so", source("a.c", "void work(void) {}"), *COVERAGE, "--coverage",
               "-shared", "-fPIC", runtime=runtime)
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", "library.so").stdout
    names = {name for name in exported.split() if not name.startswith(("__start_", "__stop_"))}
    assert names == {"work", "__gcov_dump", "__gcov_reset", "writeout_fn_list", "reset_fn_list",
                     "__llvm_write_custom_profile"}


ACCESSORS = LIBRARY + r"""
#define P(name) __llvm_profile_##name
#define BOUNDS(name) P(begin_##name)(), P(end_##name)()
#define SHOW(value) printf(#value " %llu\n", (unsigned long long)(value));
#if RAW >= 10
#define SECTIONS BOUNDS(data), BOUNDS(counters), BOUNDS(bitmap), BOUNDS(names)
#define ALL_SECTIONS SECTIONS, BOUNDS(vtables), BOUNDS(vtabnames)
#elif RAW == 9
#define SECTIONS BOUNDS(data), BOUNDS(counters), BOUNDS(bitmap), BOUNDS(names)
#define ALL_SECTIONS SECTIONS
#else
#define SECTIONS BOUNDS(data), BOUNDS(counters), BOUNDS(names)
#define ALL_SECTIONS SECTIONS
#endif
uint64_t P(get_size_for_buffer_internal)();
int P(write_buffer_internal)();

int main(void) {
    SHOW(P(get_magic)())
    SHOW(P(get_version)())
    SHOW(P(get_data_size)(BOUNDS(data)))
    SHOW(P(end_counters)() - P(begin_counters)())
    SHOW(P(end_names)() - P(begin_names)())
    SHOW((char *)P(iterate_data)(P(begin_data)()) - (char *)P(begin_data)())
    SHOW(P(get_num_padding_bytes)(13))
#if RAW >= 8
    SHOW(P(get_num_data)(BOUNDS(data)))
    SHOW(P(get_num_counters)(BOUNDS(counters)))
    SHOW(P(get_counters_size)(BOUNDS(counters)))
    SHOW(P(counter_entry_size)())
#endif
    static char buffer[1 << 16];
    TIMES(7) often();
    const uint64_t size = P(get_size_for_buffer_internal)(ALL_SECTIONS);
    if (P(write_buffer_internal)(buffer, SECTIONS)) return 1;
    FILE *file = fopen("buffer.profraw", "wb");
    fwrite(buffer, 1, size, file);
    return fclose(file);
}
"""


@EVERY_STOCK
def test_accessors_and_internal_calls_answer_as_stocks_do(version):
    clang = Clang(version)
    code = clang.compile("main.o", source("main.c", ACCESSORS), *COVERAGE, "-std=gnu11",
                         f"-DRAW={native_version(clang)}")
    answers = []
    for runtime in "stock", "static", "shared":
        printed = run(link(clang, runtime, code, *COVERAGE, "-Wl,--build-id=none")).stdout
        buffer = RawFile.load("buffer.profraw")
        answers.append((printed, buffer.version, buffer.header["records"], buffer.counters()))
    assert (7).to_bytes(8, "little") in answers[0][3]
    assert answers[0] == answers[1] == answers[2]
